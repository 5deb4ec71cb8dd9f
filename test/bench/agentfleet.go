package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

const (
	labelName   = "name"
	agentDelays = 3 * time.Second
)

func agentName(index int) string { return fmt.Sprintf("agent-%04d", index) }

// agentFleet is the hub's agents. The first has member, and is the one that is measured.
// The others have the light members.
type agentFleet struct {
	*bench
	member *cluster
	// sent is what the hub's API server has sent the first.
	sent    traffic
	running []*exec.Cmd
	fronts  []*httptest.Server
}

func (b *bench) newAgentFleet() (*agentFleet, error) {
	member, err := startCluster()
	return &agentFleet{bench: b, member: member}, err
}

func (f *agentFleet) close() {
	for _, agent := range f.running {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	}
	for _, front := range f.fronts {
		front.CloseClientConnections()
		front.Close()
	}
	f.member.close()
}

// grow starts agents until there are size.
func (f *agentFleet) grow(ctx context.Context, size int) error {
	if size > 1 {
		if err := f.growMembers(ctx, size-1); err != nil {
			return err
		}
	}
	for index := len(f.running); index < size; index++ {
		if err := f.start(ctx, index); err != nil {
			return fmt.Errorf("starting %s: %w", agentName(index), err)
		}
	}
	return nil
}

func (f *agentFleet) start(ctx context.Context, index int) error {
	hub, member, err := f.routes(index)
	if err != nil {
		return err
	}
	name := agentName(index)
	hubFile, memberFile := filepath.Join(f.dir, name+"-hub"), filepath.Join(f.dir, name+"-member")
	if err := errors.Join(
		os.WriteFile(hubFile, hub.Kubeconfig(), 0o600), os.WriteFile(memberFile, member.Kubeconfig(), 0o600),
		f.member.unlimited.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}),
		f.hub.unlimited.Create(ctx, &v1alpha1.ManagedCluster{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{labelName: name}},
			Spec:       v1alpha1.ManagedClusterSpec{Agent: true},
		}),
	); err != nil {
		return err
	}
	agent := exec.Command(f.binary, "agent", "--cluster", name, "--namespace", name, "--hub-kubeconfig", hubFile, "--kubeconfig", memberFile)
	if index < 2 { // One of each sort shows what goes wrong.
		agent.Stderr = os.Stderr
	}
	dieWithParent(agent)
	if err := agent.Start(); err != nil {
		return err
	}
	f.running = append(f.running, agent)
	return nil
}

func (f *agentFleet) routes(index int) (hub, member harness.Access, err error) {
	if index == 0 {
		toHub, err := forwardTo(f.hub.Config)
		return f.front(f.sent.count(toHub)), f.member.Access, err
	}
	// A light member serves no ConfigMaps, in which an agent keeps its work.
	light, err := forwardTo(f.members.config(f.members.URLs[index-1], f.members.HubToken))
	full, unusable := forwardTo(f.member.Config)
	if err := errors.Join(err, unusable); err != nil {
		return hub, member, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", light)
	mux.Handle("/api/v1/namespaces/"+agentName(index)+"/", full)
	return f.hub.Access, f.front(mux), nil
}

// front serves a handler on loopback until the fleet is closed.
func (f *agentFleet) front(handler http.Handler) harness.Access {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	f.fronts = append(f.fronts, server)
	ca := pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: server.Certificate().Raw})
	return harness.Access{Config: &rest.Config{Host: server.URL, BearerToken: "placeholder", TLSClientConfig: rest.TLSClientConfig{CAData: ca}}}
}

// forwardTo passes requests on with the credentials of cfg.
func forwardTo(cfg *rest.Config) (http.Handler, error) {
	target, err := url.Parse(cfg.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(cfg)
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}, err
}
