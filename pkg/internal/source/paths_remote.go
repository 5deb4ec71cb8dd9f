package source

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// cutInnerPath splits ADDRESS//PATH?QUERY into ADDRESS?QUERY and PATH, which is
// how kustomize and Terraform name a folder in a repository or an archive.
func cutInnerPath(argument string) (address, path string) {
	start, end := 0, len(argument)
	if isURL(argument) {
		start = strings.Index(argument, "://") + len("://")
		if i := strings.IndexAny(argument[start:], "?#"); i >= 0 {
			end = start + i
		}
	} else if i := strings.Index(argument, "?ref="); i >= 0 {
		end = i
	}
	before, path, _ := strings.Cut(argument[start:end], "//")
	return argument[:start] + before + argument[end:], path
}

var archiveName = regexp.MustCompile(`(?i)\.(tar|tar\.gz|tgz|zip)([?#]|$)`)

// cutArchivePath leaves a // alone unless it follows the name of an archive.
func cutArchivePath(argument string) (address, path string) {
	if address, path = cutInnerPath(argument); archiveName.MatchString(address) {
		return address, path
	}
	return argument, ""
}

var gitArgument = regexp.MustCompile(`^(git::|ssh://|git@[^/]+:|https?://[^/?#]+/[^?#]*\.git/?($|[?#]))`)

// remoteKind returns the source that an argument of -f stands for, or nil if it
// is a file, a folder or a plain URL.
func remoteKind(argument string) (kind, error) {
	address, path := cutInnerPath(argument)
	env := Env{commandLine: true}
	if strings.HasPrefix(address, "oci://") {
		return ociSource{v1alpha1.OCISource{Ref: address, Path: path}, env}, nil
	}
	if !gitArgument.MatchString(address) {
		return nil, nil
	}
	address, query, _ := strings.Cut(strings.TrimPrefix(address, "git::"), "?")
	ref, ok := strings.CutPrefix(query, "ref=")
	if query != "" && (!ok || strings.Contains(ref, "&")) {
		return nil, invalidf("a Git URL has the form REPOSITORY[//PATH][?ref=REF]")
	}
	git := gitSource{spec: v1alpha1.GitSource{URL: address, Ref: ref, Path: path}, env: env}
	if u, err := parseWebURL(address); err == nil && u.User != nil {
		git.login, u.User = u.User, nil
		git.spec.URL = u.String()
	}
	return git, nil
}

// readKind loads a source once, leaving its files unparsed.
func (c *Charts) readKind(ctx context.Context, source kind, total *budget) (snapshot, error) {
	ctx, cancel := withTimeout(ctx, loadTimeout)
	defer cancel()
	offered, err := source.poll(ctx)
	if err != nil {
		return snapshot{}, err
	}
	snap, err := offered.download()
	if err != nil || snap.tree == nil {
		return snap, err
	}
	snap.tree.charts = c
	if snap.files, err = snap.tree.read(ctx, total); err != nil {
		return snapshot{}, fmt.Errorf("%s: %w", snap.origin, err)
	}
	snap.tree = nil
	return snap, nil
}

// readURL downloads a file or an archive. Credentials may be part of address.
func readURL(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := withTimeout(ctx, loadTimeout)
	defer cancel()
	file, err := newWebFile(address, "")
	if err != nil {
		return nil, err
	}
	// As an httpAccess, the login stays with its host and out of errors.
	access := accessOf(file.address.User)
	file.address.User = nil
	data, err := file.fetch(ctx, newHTTPClient(ctx, file.address, access), nil)
	if err != nil {
		return nil, redact(err, access.secrets)
	}
	return data, file.verify()
}
