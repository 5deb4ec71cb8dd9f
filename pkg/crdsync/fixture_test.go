package crdsync_test

import (
	"context"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type crd = apiextensionsv1.CustomResourceDefinition

// fixture is one test's share of a server: an API group and a user of its own.
type fixture struct {
	*harness.Server
	t     *testing.T
	group string
	user  *harness.User
	// config is what crdsync connects with.
	config *rest.Config
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return fixtureOn(t, harness.Shared(t, 0))
}

func fixtureOn(t *testing.T, server *harness.Server) *fixture {
	user := server.NewUser(t, harness.Everything)
	return &fixture{Server: server, t: t, group: harness.Group(t), user: user, config: user.Config}
}

// proxy sends crdsync's requests through a proxy from now on.
func (f *fixture) proxy() *harness.Proxy {
	proxy := harness.NewProxy(f.t, f.user.Access)
	f.config = proxy.Config
	return proxy
}

func (f *fixture) crd(kind string, options ...harness.CRDOption) *crd {
	return harness.CRD(f.group, kind, options...)
}

func (f *fixture) set(crds ...*crd) crdsync.Set {
	f.t.Helper()
	bundle, err := manifest.New(crds...)
	f.must(err)
	return crdsync.Set{Name: "test", Bundle: bundle, MigrationSettle: time.Second}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) context() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), harness.Timeout)
	f.t.Cleanup(cancel)
	return ctx
}

func (f *fixture) apply(set crdsync.Set, want v1alpha1.State) crdsync.Result {
	f.t.Helper()
	result, err := crdsync.Apply(f.context(), f.config, set, crdsync.Options{})
	if err != nil || result.State != want {
		f.t.Fatalf("Apply: %s (%s), error %v; want %s", result.State, result.Message, err, want)
	}
	return result
}

// sync applies CRDs that have to go through.
func (f *fixture) sync(crds ...*crd) crdsync.Result {
	f.t.Helper()
	return f.apply(f.set(crds...), v1alpha1.StateSynced)
}

// blocked applies a set that has to be blocked by rule, with no write at all.
func (f *fixture) blocked(set crdsync.Set, rule v1alpha1.Rule, mentions ...string) v1alpha1.Finding {
	f.t.Helper()
	var result crdsync.Result
	f.writesNothing(func() { result = f.apply(set, v1alpha1.StateBlocked) })
	finding := f.finding(result, rule, mentions...)
	if finding.Severity != v1alpha1.SeverityBlocker {
		f.t.Fatalf("%+v is no blocker", finding)
	}
	return finding
}

// finding returns the first finding of rule whose message has all of mentions.
func (f *fixture) finding(result crdsync.Result, rule v1alpha1.Rule, mentions ...string) v1alpha1.Finding {
	f.t.Helper()
	for _, c := range result.CRDs {
	findings:
		for _, finding := range c.Findings {
			for _, mention := range mentions {
				if !strings.Contains(finding.Message, mention) {
					continue findings
				}
			}
			if finding.Rule == rule {
				return finding
			}
		}
	}
	f.t.Fatalf("no %s finding that mentions %q in %+v", rule, mentions, result)
	return v1alpha1.Finding{}
}

// requests returns what crdsync asked of the server during do.
func (f *fixture) requests(filter harness.Filter, do func()) []harness.Request {
	f.t.Helper()
	filter.User = f.user.Name
	before := len(f.Requests(f.t, filter))
	do()
	return f.Requests(f.t, filter)[before:]
}

func (f *fixture) writesNothing(do func()) {
	f.t.Helper()
	if writes := f.requests(harness.Filter{Verbs: harness.Writes, DryRun: new(false)}, do); len(writes) > 0 {
		f.t.Fatalf("want no write, got %v", writes)
	}
}

// settled checks that applying again takes one list and nothing else.
func (f *fixture) settled(set crdsync.Set) {
	f.t.Helper()
	requests := f.requests(harness.Filter{Resource: "customresourcedefinitions"}, func() { f.apply(set, v1alpha1.StateSynced) })
	if len(requests) != 1 || requests[0].Verb != "list" {
		f.t.Fatalf("want one list, got %v", requests)
	}
}

// edit changes a live CRD as another field manager.
func (f *fixture) edit(name string, change func(*crd)) {
	f.t.Helper()
	f.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live := f.GetCRD(f.t, name)
		change(live)
		return f.Client.Update(f.t.Context(), live, client.FieldOwner("someone-else"))
	}))
}

func described(size int) harness.CRDOption {
	return func(c *crd) { c.Spec.Versions[0].Schema.OpenAPIV3Schema.Description = strings.Repeat("x", size) }
}

func withWebhook(url string, caBundle []byte) harness.CRDOption {
	return func(c *crd) {
		c.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: caBundle},
			},
		}
	}
}
