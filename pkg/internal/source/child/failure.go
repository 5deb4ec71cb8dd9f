package child

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// A failure is an error on its way between the processes.
type failure struct {
	Text    string
	Invalid bool
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	// A template decides how long its error is. The place comes first, and the cause last.
	const end = 2048
	text := err.Error()
	if len(text) > 2*end {
		text = strings.ToValidUTF8(text[:end]+" … "+text[len(text)-end:], "")
	}
	return &failure{text, fault.IsInvalid(err)}
}

func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.Invalid:
		return fault.Invalidf("%s", f.Text)
	}
	return errors.New(f.Text)
}

// The statuses with which a child ends when it has no result.
const (
	exitCrash  = 2 // the runtime's
	exitCutOff = 70
	exitMemory = 71
	exitTime   = 72
	exitOutput = 73
)

// refusedMemory matches what the runtime says when the system gives it no more.
var refusedMemory = regexp.MustCompile(`out of memory|cannot allocate memory|failed to allocate|pthread_create failed|stack overflow`)

// lastWords takes a child's standard error, and keeps none of it: it may quote values.
type lastWords struct{ outOfMemory bool }

func (w *lastWords) Write(p []byte) (int, error) {
	w.outOfMemory = w.outOfMemory || refusedMemory.Match(p)
	return len(p), nil
}

// explain says why a child has ended with no result.
func explain(state *os.ProcessState, words *lastWords, memory int64, began bool) error {
	const wayOn = "if that is no mistake, raise the hub's memory limit, or GOMEMLIMIT for a command"
	switch status := state.ExitCode(); {
	case !began:
		return fmt.Errorf("the process to render in ended before it began, with %s", state)
	case status == exitMemory, words.outOfMemory:
		return fault.Invalidf("it takes more memory than the limit of %d MiB; %s", memory>>20, wayOn)
	case status == exitOutput:
		return fault.Invalidf("its output is larger than the limit of %d MiB; %s", outputShare(memory)>>20, wayOn)
	case status == exitTime:
		return fault.Invalidf("it runs longer than the limit of %s; look for a loop that does not end", stepTime)
	case status == exitCrash:
		return fault.Invalidf("the input is malformed in a way that crashes the library")
	}
	return fmt.Errorf("the process that renders it was ended, with %s", state)
}
