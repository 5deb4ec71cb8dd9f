package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

var (
	environment = Job[bool, []string]{"environment", func(bool, Files) ([]string, error) {
		fmt.Println("a library prints this")
		return os.Environ(), nil
	}}
	// allocate fills Pieces of MiB each, and returns the first if it is wanted.
	allocate = Job[allocation, []byte]{"allocate", func(a allocation, _ Files) ([]byte, error) {
		var held [][]byte
		for range a.Pieces {
			held = append(held, slices.Repeat([]byte{1}, a.MiB<<20))
		}
		if a.Wanted {
			return held[0], nil
		}
		return nil, nil
	}}
	crash = Job[string, bool]{"crash", func(value string, _ Files) (bool, error) { panic(value) }}
	fail  = Job[string, bool]{"fail", func(text string, _ Files) (bool, error) { return false, fault.Invalidf("%s", text) }}
	// linger holds a connection for as long as its process lives.
	linger = Job[string, bool]{"linger", func(address string, _ Files) (bool, error) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_, err = bufio.NewReader(conn).ReadByte()
		}
		return false, err
	}}
)

type allocation struct {
	Pieces, MiB int
	Wanted      bool
}

func init() {
	if os.Args[0] == processName {
		fmt.Println("an embedding program prints this")
	}
	environment.Serve()
	allocate.Serve()
	crash.Serve()
	fail.Serve()
	linger.Serve()
}

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if !fault.IsInvalid(err) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want an invalid error with %q and no value", err, text)
	}
}

func TestChildInheritsNoVariable(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
	got, err := environment.Run(t.Context(), true, nil)
	if want := []string{"GOMAXPROCS=2", "MALLOC_ARENA_MAX=1"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d variables and %v, want %q", len(got), err, want)
	}
}

func TestChildGetsAQuarterOfTheMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
	if _, err := allocate.Run(t.Context(), allocation{Pieces: 80, MiB: 1}, nil); err != nil {
		t.Error(err)
	}
	for _, tooMuch := range []allocation{{Pieces: 1000, MiB: 1}, {Pieces: 1, MiB: 1500}} {
		_, err := allocate.Run(t.Context(), tooMuch, nil)
		wantInvalid(t, err, "more memory than the limit of 128 MiB")
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30))
	_, err := allocate.Run(t.Context(), allocation{Pieces: 1, MiB: 64, Wanted: true}, nil)
	wantInvalid(t, err, "output is larger than the limit of 64 MiB")
}

func TestCrashQuotesNothing(t *testing.T) {
	_, err := crash.Run(t.Context(), "s3cret", nil)
	wantInvalid(t, err, "crashes the library")
}

func TestLongErrorKeepsItsPlaceAndCause(t *testing.T) {
	_, err := fail.Run(t.Context(), "a.yaml:3: "+strings.Repeat("é", 1<<20)+": the cause", nil)
	wantInvalid(t, err, "a.yaml:3: ")
	if wantInvalid(t, err, ": the cause"); len(err.Error()) > 5000 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}

// lingering has begin start a child, and returns a function that waits for its end.
func lingering(t *testing.T, begin func(address string)) (wantEnd func()) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	deadline := time.Now().Add(time.Minute)
	_ = listener.SetDeadline(deadline)
	begin(listener.Addr().String())
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		defer func() { _ = conn.Close() }()
		_ = conn.SetDeadline(deadline)
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("the child lives on")
		}
	}
}

func TestOthersGoOnBesideAChildThatHangsUntilItIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error)
	wantEnd := lingering(t, func(address string) {
		go func() {
			_, err := linger.Run(ctx, address, nil)
			done <- err
		}()
	})
	if _, err := environment.Run(t.Context(), true, nil); err != nil {
		t.Error(err)
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || fault.IsInvalid(err) {
		t.Errorf("got %v, want the cancellation", err)
	}
	wantEnd()
}

func TestChildDiesWithItsParent(t *testing.T) {
	const variable = "CRDFLEET_TEST_LINGER"
	if address := os.Getenv(variable); address != "" {
		_, err := linger.Run(t.Context(), address, nil)
		t.Fatal(err)
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	wantEnd := lingering(t, func(address string) {
		parent.Env = append(os.Environ(), variable+"="+address)
		if err := parent.Start(); err != nil {
			t.Fatal(err)
		}
	})
	_ = parent.Process.Kill()
	_ = parent.Wait()
	wantEnd()
}
