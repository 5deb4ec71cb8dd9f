package hosts

import (
	"net/url"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

func check(t *testing.T, annotation, address string) error {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	list, err := Of(&metav1.ObjectMeta{Namespace: "hub", Name: "login", Annotations: map[string]string{v1alpha1.AnnotationHosts: annotation}})
	if err != nil {
		return err
	}
	return list.Check(u)
}

func TestOnlyListedHostsAreAllowed(t *testing.T) {
	for _, test := range []struct {
		annotation, address string
		allowed             bool
	}{
		{"", "https://example.com", false},
		{"example.com", "https://example.com/a", true},
		{"example.com", "ssh://git@EXAMPLE.com.:7999/a", true},
		{" a.test,\r\n Example.com b.test\n", "https://example.com", true},
		{"example.com", "https://git.example.com", false},
		{"example.com", "https://example.com.other.test", false},
		{"example.com", "https://example.com@other.test", false},
		{"git.test", "https://g\u0130t.test", false},
		{"example.com:443", "https://example.com", true},
		{"example.com:443", "ssh://example.com", false},
		{"example.com:22", "ssh://example.com", true},
		{"example.com:8443", "https://example.com", false},
		{"my_registry:5000", "https://my_registry:5000", true},
		{"::1", "https://[0:0::1]:6443", true},
		{"[::1]:6443", "https://[::1]:6443", true},
		{"[::1]:6443", "https://[::1]:6444", false},
	} {
		if err := check(t, test.annotation, test.address); (err == nil) != test.allowed {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestARefusalSaysWhatToDo(t *testing.T) {
	for _, test := range [][3]string{
		{"", "https://example.com/a", "kubectl -n hub annotate --overwrite secret login 'crdfleet.io/hosts=example.com'"},
		{"a.test b.test:22", "https://[::1]:8443", "'crdfleet.io/hosts=a.test,b.test:22,[::1]:8443'"},
		{"a.test", "https://it's.test", "not a valid host"},
		{"a.test,https://me:s3cret@b.test/", "https://a.test", "entry 2 of the annotation"},
		{"*.test", "https://a.test", "entry 1 of the annotation"},
		{"a.test:99999", "https://a.test", "entry 1 of the annotation"},
	} {
		if err := check(t, test[0], test[1]); err == nil || !strings.Contains(err.Error(), test[2]) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v", test, err)
		}
	}
}
