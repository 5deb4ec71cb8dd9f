package source

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/test/gitserver"
	"github.com/crdfleet/crdfleet/test/harness"
)

func gitVerifiedBy(t *testing.T, keys *corev1.Secret, address, ref string) *Loader {
	return newLoader(v1alpha1.Source{
		Git:    &v1alpha1.GitSource{URL: address, Ref: ref},
		Verify: &v1alpha1.Verification{SecretRef: v1alpha1.LocalReference{Name: keys.Name}},
	}, hubEnv(t))
}

func TestGitRevisionNeedsASignedCommitOrTag(t *testing.T) {
	for format, newSigner := range map[string]func() *gitserver.Signer{
		"OpenPGP": func() *gitserver.Signer { return gitserver.NewPGPSigner(t) },
		"SSH":     func() *gitserver.Signer { return gitserver.NewSSHSigner(t, "ed25519") },
	} {
		trusted, stranger, clone := newSigner(), newSigner(), gitserver.NewClone(t)
		keys := newSecret(t, files{"ada": trusted.Public})
		at := func(ref string) *Loader { return gitVerifiedBy(t, keys, clone.URL, ref) }
		main := at("")

		signed := clone.Commit(trusted, "crd.yaml", crd("Ant"))
		loads(t, main, "Ant")
		clone.Commit(stranger, "crd.yaml", crd("Bee"))
		fails(t, main, invalid, "is signed by "+format+" key")
		unsigned := clone.Commit(nil, "crd.yaml", crd("Cat"))
		fails(t, main, invalid, "commit "+unsigned+" is not signed")
		fails(t, main, invalid, "is not signed")

		clone.Git(trusted, "tag", "-m", "Release", "v1", unsigned)
		loads(t, at("v1"), "Cat")
		loads(t, at("refs/tags/v1"), "Cat")
		fails(t, at(unsigned), invalid, "is not signed")
		loads(t, at(signed), "Ant")

		clone.Git(nil, "tag", "light", signed)
		clone.Git(nil, "tag", "-m", "Release", "plain", signed)
		loads(t, at("light"), "Ant")
		loads(t, at("plain"), "Ant")

		// The tag is signed after it was first seen.
		v2 := at("v2")
		clone.Git(stranger, "tag", "-m", "Release", "v2", unsigned)
		fails(t, v2, invalid, "tag v2 is signed by "+format+" key")
		clone.Git(trusted, "tag", "-f", "-m", "Release", "v2", unsigned)
		loads(t, v2, "Cat")

		clone.Git(nil, "update-ref", "refs/tags/v3", "refs/tags/v1")
		fails(t, at("v3"), invalid, `tag v3 was made as tag "v1"`)
		renamed := strings.Replace(clone.Git(nil, "cat-file", "tag", "v1"), "tag v1", "tag v4", 1)
		clone.Git(nil, "update-ref", "refs/tags/v4", clone.Store("tag", renamed))
		fails(t, at("v4"), invalid, "tag v4 does not match its signature")

		treeOf := func(commit string) string { return clone.Git(nil, "rev-parse", commit+"^{tree}") }
		edited := strings.Replace(clone.Git(nil, "cat-file", "commit", signed), treeOf(signed), treeOf(unsigned), 1)
		clone.Git(nil, "branch", "edited", clone.Store("commit", edited))
		fails(t, at("edited"), invalid, "does not match its signature")
	}
}

func TestGitTagVouchesOnlyForItsOwnCommit(t *testing.T) {
	signer, clone := gitserver.NewSSHSigner(t, "ed25519"), gitserver.NewClone(t)
	parent, tagged := clone.Commit(nil, "crd.yaml", crd("Ant")), clone.Commit(nil, "crd.yaml", crd("Bee"))
	clone.Git(signer, "tag", "-m", "Release", "v1")

	// This mirror sends whole histories, and lists the wrong commit for the tag.
	origin, err := url.Parse(clone.URL)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(origin)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.Method != http.MethodGet {
			return nil
		}
		listing, err := io.ReadAll(response.Body)
		wrong := strings.NewReplacer(tagged+" refs/tags/v1^{}", parent+" refs/tags/v1^{}", " shallow ", " no-such ").Replace(string(listing))
		response.Body = io.NopCloser(strings.NewReader(wrong))
		return err
	}
	mirror := httptest.NewServer(proxy)
	defer mirror.Close()
	fails(t, gitVerifiedBy(t, newSecret(t, files{"ada": signer.Public}), mirror.URL, "v1"), invalid, fmt.Sprint("was made for commit ", tagged))
}

func TestGitIsVerifiedAgainWhenTheKeysChange(t *testing.T) {
	signer, other, clone := gitserver.NewSSHSigner(t, "ed25519"), gitserver.NewSSHSigner(t, "ed25519"), gitserver.NewClone(t)
	hub, pinned := harness.Shared(t, 0).Client, clone.Commit(signer, "crd.yaml", crd("Ant"))
	for _, ref := range []string{"main", pinned} {
		keys := newSecret(t, nil)
		set := func(key []byte) {
			keys.Data = files{"key": key}
			must(t, hub.Update(t.Context(), keys))
		}
		l := gitVerifiedBy(t, keys, clone.URL, ref)
		fails(t, l, invalid, "no public key in Secret "+keys.Name)
		set(other.Public)
		fails(t, l, invalid, "not a signing key")
		set(signer.Public)
		if first := loads(t, l, "Ant"); loads(t, l, "Ant") != first {
			t.Error("an unchanged commit was read again")
		}
		set([]byte("s3cret"))
		fails(t, l, invalid, "key: line 1: it is not a public key")
		set(signer.Public)
		loads(t, l, "Ant")
		set(other.Public)
		fails(t, l, invalid, "not a signing key")
		set(signer.Public)
		loads(t, l, "Ant")
		must(t, hub.Delete(t.Context(), keys))
		fails(t, l, unfetched, "not found")
	}
}

func TestOtherKindsRefuseToBeVerified(t *testing.T) {
	for _, spec := range []v1alpha1.Source{
		{ConfigMap: &v1alpha1.LocalReference{Name: "crds"}},
		{Definitions: []v1alpha1.Definition{{Group: "example.com", Kind: "Ant", Versions: []v1alpha1.DefinitionVersion{{Name: "v1"}}}}},
	} {
		spec.Verify = &v1alpha1.Verification{SecretRef: v1alpha1.LocalReference{Name: "signers"}}
		fails(t, newLoader(spec, Env{}), invalid, "cannot be verified")
	}
}
