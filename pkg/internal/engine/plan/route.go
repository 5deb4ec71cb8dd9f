package plan

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
)

// Facts are what the route to a revision depends on besides the CRDs. The zero
// value is the cautious one, and is what a process that has just started knows.
type Facts struct {
	// Converts says that the live CRD's webhook has been seen to convert.
	Converts bool
	// Rewritten says that a first pass over the objects has come through.
	Rewritten bool
	// NeedsOld says that some object is accepted only through an old version.
	NeedsOld bool
	// Quiet says that the live versions have been as they are for the settling
	// time, so that no request from before is in flight.
	Quiet bool
	// Named has the retiring versions that managedFields name. It is needed only
	// where Unknowns asks for it, and has to be found out after Quiet.
	Named []string
	// GateWait says what the status gate is waiting for, or is "" if it is open.
	GateWait string
}

// Unknowns says which facts have to be found out before deciding.
type Unknowns struct {
	// Quiet asks for Facts.Quiet.
	Quiet bool
	// Named lists the versions to look for in managedFields.
	Named []string
	// Gate asks for Facts.GateWait.
	Gate bool
}

// Needs returns what Decide has to be told about in.
func Needs(in Input) Unknowns {
	r := newRetirement(in)
	needs := Unknowns{Quiet: r.migrates || len(r.retiring) > 0, Gate: len(gated(in)) > 0}
	switch {
	case r.migrates:
	case in.Set.Policy.Migration == v1alpha1.MigrationNever:
		needs.Named = r.lacking
	default:
		needs.Named = r.retiring
	}
	return needs
}

// JobKind is a kind of work on a CRD's objects.
type JobKind int

const (
	// JobNone leaves the objects alone.
	JobNone JobKind = iota
	// JobProbe tries the conversion webhook.
	JobProbe
	// JobRewrite is a first pass over the objects. It proves nothing, since
	// requests from before the last write may still land.
	JobRewrite
	// JobFinish waits until the CRD is quiet, rewrites every object, and trims
	// status.storedVersions.
	JobFinish
	// JobSettle only waits until the CRD is quiet.
	JobSettle
)

// Job is the work that follows a decision's write.
type Job struct {
	Kind JobKind
	// Storage is the version that objects are to be in.
	Storage string
	// Reencode says that every object is rewritten, and not only those whose
	// managedFields name a retiring version.
	Reencode bool
	// Old has the stale and the retiring versions, and Retiring the latter.
	Old, Retiring []string
	// Judge has the versions that each object is read through, and judged in,
	// before it is rewritten.
	Judge []string
}

// stage is the next stop on the way to a revision.
type stage struct {
	spec apiextensionsv1.CustomResourceDefinitionSpec
	// job is JobNone at the last stop.
	job Job
	// refusal, if not empty, says why the policy allows no way at all.
	refusal string
}

// stage picks the next stop from what the cluster shows, so a process can be
// killed between any two:
//
//	hold     the new version is served, the old one stored, until conversion works
//	open     the new version is stored, the old ones still served; first pass
//	closed   the old ones are not served; settle, last pass, trim storedVersions
//	final    the desired CRD
func (r retirement) stage() stage {
	job := Job{Storage: r.to, Reencode: r.migrates, Old: union(r.stale, r.retiring), Retiring: r.retiring}
	if r.Set.Policy.Migration == v1alpha1.MigrationNever {
		if inUse := intersect(r.lacking, union(r.stale, r.Facts.Named)); len(inUse) > 0 {
			return stage{spec: *r.want, refusal: fmt.Sprintf(
				"%s cannot go while objects may be stored in it or name it in managedFields, and the migration policy is Never; allow OnRemoval, or keep the version",
				strings.Join(inUse, ", "))}
		}
	}
	switch {
	case r.from != r.to && r.converts() && !r.Facts.Converts:
		job.Kind, job.Old = JobProbe, []string{r.from}
		return stage{spec: r.bridge(r.from, r.open()...), job: job}
	case r.migrates:
		return r.migration(job)
	case len(r.Facts.Named) > 0 || len(r.lacking) > 0:
		return r.sweep(job)
	}
	return stage{spec: *r.want}
}

func (r retirement) migration(job Job) stage {
	job.Judge = r.lossy
	serve, first := r.open(), !r.Facts.Rewritten || r.from != r.to
	// Judging needs the old versions, and so do objects that only those accept.
	// They then stay served through the last pass, and closing takes a second wait.
	careful := len(job.Judge) > 0 || r.Facts.NeedsOld
	if careful {
		serve = union(serve, job.Judge)
	}
	if r.Facts.NeedsOld {
		serve = job.Old
	}
	job.Kind = JobFinish
	if first && len(serve) > 0 {
		job.Kind = JobRewrite
	} else if !careful {
		serve = nil
	}
	return stage{spec: r.bridge(r.to, serve...), job: job}
}

// sweep retires versions that hold no objects, and may be named in managedFields.
// Finding none proves nothing until the versions are closed and the CRD is quiet.
func (r retirement) sweep(job Job) stage {
	var serve []string
	switch {
	case len(r.Facts.Named) > 0:
		job.Kind = JobRewrite
		if !r.Facts.Rewritten {
			serve = r.open()
		}
		if r.Facts.NeedsOld {
			serve = r.retiring
		}
	case r.Facts.Quiet && len(intersect(r.open(), r.lacking)) == 0:
		return stage{spec: *r.want}
	default:
		job.Kind = JobSettle
	}
	return stage{spec: r.bridge(r.to, serve...), job: job}
}
