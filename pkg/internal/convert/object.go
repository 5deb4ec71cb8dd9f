package convert

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/conversion"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/yamledit"
)

// subject is one manifest, with what has to be said about it.
type subject struct {
	place
	*kind
	obj             object
	notes, refusals []Remark
}

func (s *subject) say(at yamledit.Path, format string, args ...any) Remark {
	named := unstructured.Unstructured{Object: s.obj}
	name := strings.TrimPrefix(named.GetNamespace()+"/"+named.GetName(), "/")
	return s.at(at...).remark("%s%s", strings.TrimSpace(s.Kind+" "+name), fmt.Sprintf(format, args...))
}

func (s *subject) note(at yamledit.Path, format string, args ...any) {
	s.notes = append(s.notes, s.say(at, ": "+format, args...))
}

func (s *subject) refuse(at yamledit.Path, format string, args ...any) {
	s.refusals = append(s.refusals, s.say(at, ": "+format, args...))
}

// object returns a converted copy of obj, or obj itself if it is refused.
func (r *run) object(p place, k *kind, version string, obj object, moves *[]yamledit.Move) object {
	s := &subject{place: p, kind: k, obj: obj}
	if r.visit != nil {
		r.visit(s, version)
		return obj
	}
	converted, moved := s.convert(version, r.patchFiles[p.file.resolved])
	r.Objects++
	if r.Refusals = append(r.Refusals, s.refusals...); s.refusals != nil {
		return obj
	}
	if r.Notes = append(r.Notes, s.notes...); !reflect.DeepEqual(converted, obj) {
		r.Changed = append(r.Changed, s.say(nil, ""))
	}
	for _, move := range moved {
		if move.From = p.at(move.From...).path; move.To != nil {
			move.To = p.at(move.To...).path
		}
		*moves = append(*moves, move)
	}
	return converted
}

func (s *subject) convert(version string, isPatch bool) (object, []yamledit.Move) {
	versionKey := yamledit.Path{{Key: "apiVersion"}}
	target, err := s.target(version)
	switch {
	case errors.Is(err, errWebhook) && apihelpers.HasServedCRDVersion(s.crd, version):
		s.note(versionKey, "stays %s, as %v", version, err)
		return s.obj, nil
	case errors.Is(err, errWebhook):
		s.refuse(versionKey, "%s is no longer served, and %v; write rules, or copy the object from a cluster as %s", version, err, s.storage)
		return nil, nil
	case err != nil:
		s.refuse(versionKey, "%v", err)
		return nil, nil
	case version != target && s.hasWebhook():
		s.note(versionKey, "converted by the rules alone; make sure that they do all that the conversion webhook does")
	}

	converted, fired, err := s.apply(isPatch)
	if failure, failed := errors.AsType[*conversion.Failure](err); failed {
		at, _ := search(nil, s.obj, failure.Path.Segments(), func(any) bool { return true })
		s.refuse(at, "%s%s", failure.Reason, s.blamePlaceholder(failure.Path))
		return nil, nil
	}
	if converted["apiVersion"] != nil {
		converted["apiVersion"] = s.Group + "/" + target
	}
	if s.obj[sopsKey] != nil && s.schema.Properties[sopsKey].Type == "" && !reflect.DeepEqual(converted, s.obj) {
		s.refuse(yamledit.Path{{Key: sopsKey}}, "it is encrypted with SOPS, whose checksum an edit would break; decrypt it, convert it, and encrypt it again")
	}
	lost, err := s.lost(converted)
	if err != nil {
		s.refuse(nil, "%v", err)
	}
	for _, at := range lost {
		s.refuse(origin(at, fired), "it would lose %s, which %s lacks; remove the field, or add a rule that moves or drops it", pattern(at), target)
	}
	s.notePlaceholders()
	return converted, s.follow(fired)
}

var readsAround = regexp.MustCompile(`\b(parent|object)\b`)

// apply fills nothing into a patch, where the new field would override the value in
// the object that is patched.
func (s *subject) apply(isPatch bool) (object, []conversion.Firing, error) {
	converted, fired, err := s.rules.Apply(s.obj, s.schema)
	if !isPatch {
		why := incomplete(fieldpath.Root, converted, &s.schema)
		if err != nil || why == "" {
			return converted, fired, err
		}
		if i := slices.IndexFunc(fired, func(f conversion.Firing) bool { return f.From == nil }); i >= 0 {
			s.note(nil, "taken for a patch, since %s, so nothing is filled in at %s", why, pattern(pathOf(fired[i].To)))
		}
	}
	converted, fired, err = slices.DeleteFunc(slices.Clone(s.rules), func(r conversion.Rule) bool { return r.From == "" }).Apply(s.obj, s.schema)
	for i, f := range fired {
		if given := s.given[f.Rule-1]; f.To != nil && readsAround.MatchString(given.When+" "+given.Value) {
			s.note(origin(pathOf(f.From), fired[:i]), "%s reads other fields, and a patch may lack them; compare the result with its base", s.rules[f.Rule-1])
		}
	}
	return converted, fired, err
}

func pathOf(location conversion.Location) (path yamledit.Path) {
	for _, step := range location {
		path = append(path, yamledit.Step(step))
	}
	return path
}

// rebase returns path with its prefix from, if it has that, replaced by to.
func rebase(path yamledit.Path, from, to conversion.Location) yamledit.Path {
	if from == nil || to == nil || len(path) < len(from) || !slices.Equal(path[:len(from)], pathOf(from)) {
		return path
	}
	return append(pathOf(to), path[len(from):]...)
}

// origin returns where a value was before these firings.
func origin(path yamledit.Path, fired []conversion.Firing) yamledit.Path {
	for _, f := range slices.Backward(fired) {
		path = rebase(path, f.To, f.From)
	}
	return path
}

// follow tells where each value that a rule took has come from and where it ends
// up, and notes those that are dropped.
func (s *subject) follow(fired []conversion.Firing) (moves []yamledit.Move) {
	for i, f := range fired {
		move := yamledit.Move{From: origin(pathOf(f.From), fired[:i]), To: pathOf(f.To)}
		for _, later := range fired[i+1:] {
			if later.Rule != f.Rule {
				move.To = rebase(move.To, later.From, later.To)
			}
		}
		switch rule := s.rules[f.Rule-1]; {
		case f.From == nil, slices.Equal(f.From, f.To):
		case f.To != nil:
			moves = append(moves, move)
		case rule.To == "" && len(f.From) == len(rule.From.Segments()): // Not a map that a rule has left empty.
			s.note(move.From, "rule %d drops %s", rule.Number, pattern(move.From))
			moves = append(moves, move)
		}
	}
	return moves
}
