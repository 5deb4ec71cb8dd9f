package git

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
)

// Azure DevOps and CodeCommit insist on multi_ack, which go-git strips from every listing
// unless told here. It changes only the answers to "have" lines, and none is ever sent.
func init() {
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
}

// A gitTarget is a commit, and what to ask a server for in order to get it.
type gitTarget struct {
	commit plumbing.Hash
	wants  []plumbing.Hash
	// history says that the commit has to be searched for behind the wants.
	history bool
	// tag is the name of the annotated tag that the ref names, if it does. That is the only want.
	tag string
}

func findTarget(refs *packp.AdvRefs, ref string) (gitTarget, error) {
	if plumbing.IsHash(ref) {
		return commitTarget(refs, plumbing.NewHash(ref)), nil
	}
	if ref == "" || ref == "HEAD" {
		if refs.Head == nil {
			return gitTarget{}, fault.Invalidf("the repository has no default branch: set ref")
		}
		return gitTarget{commit: *refs.Head, wants: []plumbing.Hash{*refs.Head}}, nil
	}
	names := slices.DeleteFunc([]string{ref, "refs/heads/" + ref, "refs/tags/" + ref}, func(name string) bool {
		return refs.References[name].IsZero()
	})
	switch len(names) {
	case 0:
		return gitTarget{}, fault.Invalidf("there is no branch or tag %q; a commit needs all 40 digits of its hash", ref)
	case 1:
		target := refTarget(refs, names[0])
		if tag, ok := strings.CutPrefix(names[0], "refs/tags/"); ok && target.wants[0] != target.commit {
			target.tag = tag
		}
		return target, nil
	}
	// Choosing would let whoever may push a tag stand in for a protected branch.
	return gitTarget{}, fault.Invalidf("ref %q is ambiguous: write %s", ref, strings.Join(names, " or "))
}

func refTarget(refs *packp.AdvRefs, name string) gitTarget {
	tip := refs.References[name]
	commit, annotated := refs.Peeled[name]
	if !annotated {
		commit = tip
	}
	return gitTarget{commit: commit, wants: []plumbing.Hash{tip}}
}

func commitTarget(refs *packp.AdvRefs, commit plumbing.Hash) gitTarget {
	if refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		return gitTarget{commit: commit, wants: []plumbing.Hash{commit}}
	}
	var tips []plumbing.Hash
	for name, tip := range refs.References {
		if target := refTarget(refs, name); target.commit == commit {
			return target
		}
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			tips = append(tips, tip)
		}
	}
	plumbing.HashesSort(tips)
	return gitTarget{commit: commit, wants: slices.Compact(tips), history: true}
}

func (t gitTarget) request(offered *capability.List) (*packp.UploadPackRequest, error) {
	transport.FilterUnsupportedCapabilities(offered)
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = t.wants
	if t.history || !offered.Supports(capability.Shallow) {
		return request, nil
	}
	request.Depth = packp.DepthCommits(1)
	return request, request.Capabilities.Set(capability.Shallow)
}
