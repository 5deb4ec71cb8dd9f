package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Hub is a running "crdfleet hub".
type Hub struct {
	// MetricsURL and HealthURL are the roots of its two listeners.
	MetricsURL, HealthURL string

	sandbox *sandbox
	cmd     *exec.Cmd
	exited  chan struct{}
}

// StartHub starts a hub against the cluster that access leads to, with extra
// flags, and waits until it answers on /healthz. The caller closes it.
func StartHub(binary string, access Access, flags ...string) (*Hub, error) {
	box, err := newSandbox("hub")
	if err != nil {
		return nil, err
	}
	h := &Hub{sandbox: box, exited: make(chan struct{})}
	if err = h.start(binary, access, flags); err == nil {
		err = h.waitHealthy()
	}
	if err != nil {
		defer h.Close()
		return nil, fmt.Errorf("starting the hub: %w\n%s", err, box.logTail(40))
	}
	return h, nil
}

// NewHub starts a hub that lasts as long as the test, and shows the end of its
// log if the test fails.
func NewHub(t testing.TB, access Access, flags ...string) *Hub {
	t.Helper()
	return NewHubOf(t, Binary(t), access, flags...)
}

// NewHubOf is like NewHub, for another binary.
func NewHubOf(t testing.TB, binary string, access Access, flags ...string) *Hub {
	t.Helper()
	h, err := StartHub(binary, access, flags...)
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the hub's log ends:\n%s", h.sandbox.logTail(60))
		}
		h.Close()
	})
	return h
}

func (h *Hub) start(binary string, access Access, flags []string) error {
	kubeconfig := h.sandbox.path("kubeconfig")
	if err := os.WriteFile(kubeconfig, access.Kubeconfig(), 0o600); err != nil {
		return err
	}
	addresses, err := freeAddresses(2)
	if err != nil {
		return err
	}
	h.MetricsURL, h.HealthURL = "http://"+addresses[0], "http://"+addresses[1]
	log, err := os.Create(h.sandbox.path("log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	// The addresses come last, to outrank those among a pod's arguments.
	h.cmd = exec.Command(binary, slices.Concat([]string{"hub", "--kubeconfig", kubeconfig}, flags,
		[]string{"--metrics-bind-address", addresses[0], "--health-probe-bind-address", addresses[1]})...)
	h.cmd.Stdout, h.cmd.Stderr, h.cmd.Env = log, log, isolatedEnv(h.sandbox)
	if err := h.cmd.Start(); err != nil {
		return err
	}
	release, err := h.sandbox.adopt(h.cmd.Process)
	go func() {
		defer close(h.exited)
		_ = h.cmd.Wait() // Stop reports the exit status.
		release()
	}()
	return err
}

func (h *Hub) waitHealthy() error {
	timeout := time.After(Timeout)
	for {
		_, err := Get(h.HealthURL + "/healthz")
		if err == nil {
			// The listeners open in no fixed order.
			var metrics net.Conn
			if metrics, err = net.Dial("tcp", strings.TrimPrefix(h.MetricsURL, "http://")); err == nil {
				err = metrics.Close()
			}
		}
		if err == nil {
			return nil
		}
		select {
		case <-h.exited:
			return fmt.Errorf("it ended with %v", h.cmd.ProcessState)
		case <-timeout:
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Stop sends SIGTERM and waits. It returns an error unless the hub exits with status 0.
func (h *Hub) Stop() error {
	if err := h.cmd.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-h.exited:
	case <-time.After(Timeout):
		h.Kill()
		return fmt.Errorf("the hub was still running %v after SIGTERM", Timeout)
	}
	if !h.cmd.ProcessState.Success() {
		return fmt.Errorf("the hub ended with %v", h.cmd.ProcessState)
	}
	return nil
}

// Kill ends the hub with no chance to clean up.
func (h *Hub) Kill() {
	_ = h.cmd.Process.Kill() // It may have ended already.
	<-h.exited
}

// Close kills the hub if it still runs, and removes its log.
func (h *Hub) Close() {
	if h.cmd != nil && h.cmd.Process != nil {
		h.Kill()
	}
	h.sandbox.close()
}

// Log returns all that the hub has printed.
func (h *Hub) Log() string {
	data, _ := os.ReadFile(h.sandbox.path("log")) // It is gone after Close.
	return string(data)
}

// Get returns the body at url, or an error unless the status is 200.
func Get(url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return body, err
}

// freeAddresses holds each port until it has them all, so that they differ.
func freeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
