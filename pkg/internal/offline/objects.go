package offline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/convert"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
	"github.com/crdfleet/crdfleet/pkg/internal/source"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

// Objects is what a server would make of some manifests under a release.
type Objects struct {
	summary report.Manifests
	kinds   map[string]*kind
}

// kind gathers the verdicts on the manifests of one CRD.
type kind struct {
	crd       *manifest.CRD
	storage   string
	inspector *compat.Inspector
	tallies   map[concern]*tally
}

// JudgeObjects judges the manifests of the release's kinds, as its rules leave them. It
// fails on one that is damaged, and if there is none.
func JudgeObjects(release *manifest.Bundle, earlier []*manifest.CRD, found *source.Manifests) (*Objects, error) {
	o := &Objects{summary: report.Manifests{Notes: slices.Clone(found.Notes)}, kinds: map[string]*kind{}}
	before := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, crd := range earlier {
		before[crd.Name()] = crd.Object()
	}
	for _, crd := range release.CRDs() {
		storage, _ := apihelpers.GetCRDStorageVersion(crd.Object()) // A bundle's CRDs all have one.
		o.kinds[crd.Name()] = &kind{crd, storage, compat.NewInspector(crd.Object(), before[crd.Name()]), map[concern]*tally{}}
	}
	notes, err := convert.Read(release, found.Files, o.judge)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		o.summary.Notes = append(o.summary.Notes, note.String())
	}
	if o.summary.Judged == 0 {
		lines := []string{"found no manifest of the release's kinds in " + excerpt.Count(len(found.Files), "file") + "; see that the paths are right"}
		return nil, errors.New(strings.Join(append(lines, o.summary.Notes...), "\n"))
	}
	return o, nil
}

func (o *Objects) judge(m convert.Manifest) {
	k := o.kinds[m.CRD]
	if o.summary.Judged++; m.Patch {
		o.summary.Patches++
	}
	found := verdicts{}
	defer k.count(m, found)

	version := m.Version
	if !apihelpers.HasServedCRDVersion(k.crd.Object(), version) {
		if len(validation.IsDNS1035Label(version)) > 0 {
			version = ""
		}
		if version == "" && o.unsettled(m, ".apiVersion", false) {
			return
		}
		found.add(concern{v1alpha1.RuleVersionRemoved, version, ""}, "")
		// Its content is judged as it would be after a move to the storage version, if that is known.
		if version = k.storage; k.crd.Object().Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter && len(k.crd.Rules()) == 0 {
			return
		}
	}
	switch {
	case m.Failure != nil:
		if !o.unsettled(m, m.Failure.Path, true) {
			found.add(concern{v1alpha1.RuleConversionFailed, "", m.Failure.Path}, m.Failure.Reason)
		}
		return
	case m.Converted != nil:
		found.add(concern{rule: v1alpha1.RuleConversion}, "")
		version = k.storage
	}
	flaws, err := k.inspector.Flaws(&unstructured.Unstructured{Object: m.Judged()}, version)
	if err != nil {
		found.add(concern{v1alpha1.RuleUnverified, version, ""}, err.Error())
	}
	for _, flaw := range flaws {
		path := fieldpath.Path(flaw.Path)
		if (flaw.StandsAlone || !m.Patch) && (flaw.Rule == v1alpha1.RuleDataLoss || !o.unsettled(m, path, flaw.OfCEL)) {
			found.add(concern{flaw.Rule, flaw.Version, path}, flaw.Reason)
		}
	}
}

// unsettled reports, and notes, that a verdict would rest on a value which is filled in later.
func (o *Objects) unsettled(m convert.Manifest, path fieldpath.Path, below bool) bool {
	if !m.Unsettled(path, below) {
		return false
	}
	file, line := m.Position(path, false)
	note := fmt.Sprintf("%s:%d: %s is not judged, as it holds a placeholder or is encrypted", file, line, path)
	if !slices.Contains(o.summary.Notes, note) {
		o.summary.Notes = append(o.summary.Notes, note)
	}
	return true
}

// addTo puts the findings into a report. One that the schemas alone have given makes way.
func (o *Objects) addTo(result *report.Check) {
	result.Manifests = &o.summary
	for i := range result.CRDs {
		crd := &result.CRDs[i]
		k := o.kinds[crd.Name]
		for c, t := range k.tallies {
			finding := k.finding(c, t)
			crd.Findings = append(slices.DeleteFunc(crd.Findings, func(f v1alpha1.Finding) bool { return f.ID == finding.ID }), finding)
		}
	}
}
