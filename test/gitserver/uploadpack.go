package gitserver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/revlist"
)

// The protocol is spoken here because go-git's own server has no shallow fetch.

func (s *Server) advertise(w io.Writer) error {
	s.listings.Add(1)
	refs, err := s.refs()
	if err != nil {
		return err
	}
	return refs.Encode(w)
}

func (s *Server) refs() (*packp.AdvRefs, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refs := packp.NewAdvRefs()
	for name, ref := range s.store.ReferenceStorage {
		refs.References[name.String()] = ref.Hash()
		s.advertised[ref.Hash()] = true
		if tag, err := object.GetTag(s.store, ref.Hash()); err == nil {
			refs.Peeled[name.String()] = tag.Target
		}
	}
	err := refs.Capabilities.Set(capability.Shallow)
	if head, ok := refs.References[plumbing.Main.String()]; ok {
		refs.Head = &head
		err = errors.Join(err, refs.AddReference(plumbing.NewSymbolicReference(plumbing.HEAD, plumbing.Main)))
	}
	if s.opts.AllowCommitFetch {
		err = errors.Join(err, refs.Capabilities.Set(capability.AllowReachableSHA1InWant))
	}
	if s.opts.RequireMultiACK {
		err = errors.Join(err, refs.Capabilities.Set(capability.MultiACK), refs.Capabilities.Set(capability.MultiACKDetailed))
	}
	return refs, err
}

// uploadPack answers one fetch. It acknowledges nothing that the client has,
// which is allowed, and only makes the pack larger.
func (s *Server) uploadPack(r io.Reader, w io.Writer) error {
	lines, out := pktline.NewScanner(r), pktline.NewEncoder(w)
	wants, depth, err := s.readWants(lines)
	if err != nil || len(wants) == 0 {
		return err
	}
	pack, shallow, err := s.pack(wants, depth)
	if err != nil {
		return errors.Join(err, out.Encodef("ERR %v\n", err))
	}
	if depth > 0 {
		if err := (&packp.ShallowUpdate{Shallows: shallow}).Encode(w); err != nil {
			return err
		}
	}
	for lines.Scan() {
		line := string(lines.Bytes())
		if strings.HasPrefix(line, "have ") {
			continue
		}
		if err := out.EncodeString("NAK\n"); err != nil {
			return err
		}
		if strings.HasPrefix(line, "done") {
			s.downloads.Add(1)
			_, err := w.Write(pack)
			return err
		}
	}
	return lines.Err()
}

func (s *Server) readWants(lines *pktline.Scanner) (wants []plumbing.Hash, depth int, err error) {
	for lines.Scan() && len(lines.Bytes()) > 0 {
		words := strings.Fields(string(lines.Bytes()))
		switch {
		case len(words) < 2:
			return nil, 0, fmt.Errorf("malformed line %q", lines.Bytes())
		case len(wants) == 0 && s.opts.RequireMultiACK && !bytes.Contains(lines.Bytes(), []byte(" multi_ack")):
			return nil, 0, errors.New("clients must support multi-ack")
		case words[0] == "want":
			wants = append(wants, plumbing.NewHash(words[1]))
		case words[0] == "deepen":
			if depth, err = strconv.Atoi(words[1]); err != nil {
				return nil, 0, err
			}
		}
	}
	return wants, depth, lines.Err()
}

// pack encodes depth commits from each want, or all of them for depth 0, and
// lists the commits whose parent was left out.
func (s *Server) pack(wants []plumbing.Hash, depth int) (pack []byte, shallow []plumbing.Hash, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := map[plumbing.Hash]bool{}
	var trees []plumbing.Hash
	for _, id := range wants {
		if !s.opts.AllowCommitFetch && !s.advertised[id] {
			return nil, nil, fmt.Errorf("not our ref %s", id)
		}
		if tag, err := object.GetTag(s.store, id); err == nil {
			objects[id], id = true, tag.Target
		}
		// History is linear: Commit never makes a merge.
		for n := 1; ; n++ {
			commit, err := object.GetCommit(s.store, id)
			if err != nil {
				return nil, nil, fmt.Errorf("not our ref %s", id)
			}
			objects[id], trees = true, append(trees, commit.TreeHash)
			if len(commit.ParentHashes) == 0 {
				break
			}
			if n == depth {
				shallow = append(shallow, id)
				break
			}
			id = commit.ParentHashes[0]
		}
	}
	contents, err := revlist.Objects(s.store, trees, nil)
	if err != nil {
		return nil, nil, err
	}
	var buf bytes.Buffer
	const noDeltas = 0
	_, err = packfile.NewEncoder(&buf, s.store, true).Encode(slices.AppendSeq(contents, maps.Keys(objects)), noDeltas)
	return buf.Bytes(), shallow, err
}
