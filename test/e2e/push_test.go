package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestSyncReadsTheSourceAtOnce(t *testing.T) {
	t.Parallel()
	f := newFleet(t, sharedHub(t))
	s := f.publish(f.widget())
	f.patch(s.object(), `{"spec":{"source":{"interval":"1h"}}}`)
	sync := func(name string, wantExit int, want string) {
		t.Helper()
		result := harness.Run(t, "sync", name, "--kubeconfig", f.cluster.KubeconfigFile)
		if result.ExitCode != wantExit || !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Fatalf("want exit status %d and %q, got %v", wantExit, want, result)
		}
	}
	sync(s.name, 0, s.head)
	s.commit("Add a field", files(f.widget(withColour)))
	sync(s.name, 0, s.head)
	s.commit("Break it", map[string][]byte{"crds/all.yaml": []byte("a: [")})
	sync(s.name, 1, "crds/all.yaml")
	f.patch(s.object(), `{"spec":{"suspend":true}}`)
	sync(s.name, 1, "is suspended")
	sync("absent", 1, "has no set")
}

func TestStandbyPassesOnAuthenticPushesOnly(t *testing.T) {
	t.Parallel()
	cluster := spareCluster(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	must(t, listener.Close())

	// The lease is another's, so this hub only ever stands by.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "crdfleet"}}
	must(t, client.IgnoreNotFound(cluster.Client.Delete(t.Context(), lease)))
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new("another"), LeaseDurationSeconds: new(int32(3600))}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: harness.Name(t)}, StringData: map[string]string{"token": "first\n"}}
	before := &fleet{hub: &hub{cluster: cluster}, t: t, name: harness.Name(t), group: harness.Group(t)}
	before.create(lease)
	before.create(secret)
	s, other := before.publish(before.widget()), before.publish(before.widget())
	before.patch(s.object(), `{"spec":{"source":{"git":{"url":"ssh://git@127.0.0.1:1/team/crds"}}}}`)

	user := cluster.NewUser(t, harness.Everything)
	h := startHub(t, cluster, user.Access, "--leader-elect", "--receiver-bind-address", address, "--receiver-secret", secret.Name)
	f := newFleet(t, h)

	request := func(s *set) string {
		object := s.object()
		must(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		return object.Annotations[v1alpha1.AnnotationSync]
	}
	answers := func(want int, body string, header map[string]string) check {
		return func() error {
			webhook, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, strings.NewReader(body))
			must(t, err)
			for name, value := range header {
				webhook.Header.Set(name, value)
			}
			response, err := http.DefaultClient.Do(webhook)
			if err != nil {
				return err
			}
			if response.StatusCode != want {
				err = fmt.Errorf("got %s, want %d", response.Status, want)
			}
			_ = response.Body.Close()
			return err
		}
	}
	github := func(want int, token, event, body string) check {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write([]byte(body))
		header := map[string]string{"X-GitHub-Event": event, "X-Hub-Signature-256": fmt.Sprintf("sha256=%x", mac.Sum(nil))}
		if strings.HasPrefix(body, "payload=") {
			header["Content-Type"] = "application/x-www-form-urlencoded"
		}
		return answers(want, body, header)
	}
	gitlab := func(want int, token string) check {
		return answers(want, `{"project":{"git_ssh_url":"git@127.0.0.1:team/crds.git"}}`, map[string]string{"X-Gitlab-Event": "Push Hook", "X-Gitlab-Token": token})
	}
	const push = `{"repository":{"clone_url":"https://127.0.0.1/team/crds.git"}}`

	f.eventually(github(http.StatusOK, "first", "ping", push))
	start := time.Now()
	for range 25 {
		f.now(github(http.StatusUnauthorized, "wrong", "push", push), gitlab(http.StatusUnauthorized, "wrong"), answers(http.StatusUnauthorized, push, nil))
	}
	reads := cluster.Requests(t, harness.Filter{User: user.Name, Resource: "secrets", Since: start})
	if most := 1 + int(time.Since(start)/(5*time.Second)); len(reads) > most {
		t.Errorf("strangers caused %d reads of the Secret, want at most %d", len(reads), most)
	}
	f.now(github(http.StatusRequestEntityTooLarge, "first", "push", push+strings.Repeat(" ", 8<<20)), github(http.StatusBadRequest, "first", "push", "{}"))
	if got := request(s); got != "" {
		t.Fatalf("a poll was requested without an authentic push: %q", got)
	}

	for i, webhook := range []check{
		github(http.StatusOK, "first", "push", push),
		github(http.StatusOK, "first", "push", "payload="+url.QueryEscape(push)),
		gitlab(http.StatusOK, "first"),
	} {
		last := request(s)
		if f.now(webhook); request(s) == last {
			t.Errorf("push %d requested no poll", i)
		}
	}
	if request(other) != "" {
		t.Error("a set of another repository was polled")
	}

	f.patch(secret, `{"stringData":{"token":""}}`)
	f.eventually(github(http.StatusServiceUnavailable, "", "push", push))
	f.patch(secret, `{"stringData":{"token":"second"}}`)
	f.eventually(gitlab(http.StatusOK, "second"), gitlab(http.StatusUnauthorized, "first"))
}
