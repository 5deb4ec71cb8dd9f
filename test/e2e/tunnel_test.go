package e2e

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// tunnel starts a CONNECT proxy that leads to this member alone. cut ends it, and
// its connections, while the member's own address goes on answering.
func (m *member) tunnel() (proxyURL string, cut func()) {
	ctx, cut := context.WithCancel(m.t.Context())
	target := strings.TrimPrefix(m.proxy.Config.Host, "https://")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != target {
			http.Error(w, "only CONNECT to the member", http.StatusForbidden)
			return
		}
		far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		near, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			_ = far.Close()
			return
		}
		open, end := context.WithCancel(ctx)
		defer end()
		context.AfterFunc(open, func() { _, _ = near.Close(), far.Close() })
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer end()
			_, _ = io.Copy(far, buffered)
		}()
		_, _ = io.Copy(near, far)
	}))
	m.t.Cleanup(proxy.Close)
	return proxy.URL, cut
}

func TestAKubeconfigsProxyCarriesAMembersTraffic(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	m := f.unregistered()
	proxyURL, cut := m.tunnel()
	file, err := clientcmd.Load(m.proxy.Kubeconfig())
	must(t, err)
	for _, cluster := range file.Clusters {
		cluster.ProxyURL = proxyURL
	}
	kubeconfig, err := clientcmd.Write(*file)
	must(t, err)
	m.secret = f.register(kubeconfig).secret
	m.name = m.secret.Name

	s := f.define(f.name, v1alpha1.Policy{}, f.widgetDefinition(""))
	f.eventually(m.connected(), m.in(s, v1alpha1.StateSynced), m.has(f.widget()))
	cut()
	f.eventually(m.disconnected(v1alpha1.ReasonUnreachable, ""))
	m.setKubeconfig(m.proxy.Kubeconfig())
	f.eventually(m.connected())
}
