// Package child runs libraries that cannot be interrupted, or held to a limit on
// memory, in a process of their own.
//
// That process is the running program once more, taken over while its packages are
// initialised. So it works under any name, in a program that embeds crdfleet and in
// a test, and needs no file: all goes through its standard input and output.
package child

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

// processName is a child's first argument. Its job and its memory follow.
const processName = "crdfleet-render"

// A Job is work for a child. In and Out have to suit encoding/gob.
type Job[In, Out any] struct {
	Name string
	// Work runs in the child. Of its error, the text and [fault.IsInvalid] are kept.
	Work func(In, Files) (Out, error)
}

// A message is what a child sends: any number of lookups, and then its result.
type message[Out any] struct {
	Lookup  *lookup
	Out     Out
	Failure *failure
}

var turns = make(chan struct{}, atOnce)

// Run does the job in a new child, which may read from t. That may be nil if it
// reads nothing. To pass a limit is invalid, so that it is not tried again.
func (j Job[In, Out]) Run(ctx context.Context, in In, t *tree.Tree) (Out, error) {
	var none Out
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, jobTime, fault.Invalidf("it takes longer than the limit of %s", jobTime))
	defer cancel()

	memory, words := memoryShare(), &lastWords{}
	cmd, stdin, stdout, err := start(ctx, j.Name, memory, words)
	if err != nil {
		return none, fmt.Errorf("starting a process to render in: %w", err)
	}
	files := &lender{Resolver: tree.NewResolver(t)}
	result, err := j.converse(in, files, stdin, tree.Capped(stdout, "its output", outputShare(memory)))
	// The child ends with its input, unless it is too busy writing.
	_, _ = stdin.Close(), stdout.Close()
	_ = cmd.Wait()
	switch {
	case err == nil:
		return result.Out, result.Failure.err()
	case ctx.Err() != nil:
		return none, context.Cause(ctx)
	case !fault.IsInvalid(err):
		err = explain(cmd.ProcessState, words, memory, !errors.Is(err, errNoGreeting))
	}
	if files.last != "" {
		err = fmt.Errorf("after reading %s: %w", fault.Summary(files.last), err)
	}
	return none, err
}

func start(ctx context.Context, job string, memory int64, stderr io.Writer) (*exec.Cmd, io.WriteCloser, io.ReadCloser, error) {
	program, err := self()
	if err != nil {
		return nil, nil, nil, err
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Args = []string{processName, job, strconv.FormatInt(memory, 10)}
	// Nothing is inherited. Threads, and libc's arenas for them, take address space.
	cmd.Env = []string{"GOMAXPROCS=2", "MALLOC_ARENA_MAX=1"}
	cmd.Stderr = stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, nil, err
	}
	return cmd, stdin, stdout, cmd.Start()
}

// greeting ends whatever an embedding program prints before the child takes over.
const greeting byte = 0

var errNoGreeting = errors.New("the child did not take over")

func (j Job[In, Out]) converse(in In, files *lender, stdin io.Writer, stdout io.Reader) (message[Out], error) {
	buffered := bufio.NewReader(stdout)
	if _, err := buffered.ReadBytes(greeting); err != nil {
		return message[Out]{}, errNoGreeting
	}
	to, from := gob.NewEncoder(stdin), gob.NewDecoder(buffered)
	err := to.Encode(in)
	for err == nil {
		var m message[Out]
		if err := from.Decode(&m); err != nil || m.Lookup == nil {
			return m, err
		}
		err = to.Encode(files.answer(*m.Lookup))
	}
	return message[Out]{}, err
}
