package manifest

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/yamltext"
)

// File is one YAML or JSON file, in UTF-8 or, with a byte-order mark, UTF-16.
type File struct {
	// Name is used in errors and by [CRD.File]. Its extension does not matter.
	Name string
	// Data is the file's content. Parse neither changes nor keeps it.
	Data []byte
}

// Parse reads the CRDs in files, which may hold many documents and lists, and
// gives each the rules of the Conversion document that has its name.
//
// Both kinds are read strictly: a duplicate or unknown key is an error that names
// the file and line, as is all that [Bundle.CheckRules] finds. Two slips that kubectl
// accepts in a CRD become [Bundle.Warnings]: a key that is given twice, and another
// standard's keyword beneath items or additionalProperties. Other documents are
// skipped and counted, unless they look like a damaged one of those. It is an
// error to find no CRD at all, or two of a kind that share a name and differ.
//
// Besides [MaxFileSize], [MaxSourceSize] and [MaxCRDs], documents may nest 256
// levels deep, and YAML aliases may add 16 MiB to a document and 64 MiB in all.
// There may be 100,000 documents, and about 2 million keys and values in one, 4
// million in a file and 16 million in all.
func Parse(files ...File) (*Bundle, error) {
	bundle, err := ParseDraft(files...)
	if err != nil {
		return nil, err
	}
	bundle, err = bundle.checked()
	return bundle, excerpt.Escaped(err)
}

// ParseDraft is [Parse] for CRDs that are yet to be selected or patched. It leaves
// [Bundle.CheckCRDs] and [Bundle.CheckRules] to the caller, so a faulty CRD may be
// excluded, and a rule may name a field that a patch adds.
func ParseDraft(files ...File) (*Bundle, error) {
	bundle, err := parseDraft(files)
	return bundle, excerpt.Escaped(err)
}

func parseDraft(files []File) (*Bundle, error) {
	if err := checkSizes(files); err != nil {
		return nil, err
	}
	p := parser{names: map[string]bool{}}
	p.workers.SetLimit(runtime.GOMAXPROCS(0))
	p.start(files)
	failure := p.workers.Wait()

	var crds []*CRD
	var conversions []*ruleList
	var rest leftovers
	for _, r := range p.readings {
		// The first error in file order, whichever worker failed first.
		if r.err != nil {
			return nil, r.err
		}
		crds = append(crds, r.crds...)
		conversions = append(conversions, r.conversions...)
		rest.faulty, rest.warnings = append(rest.faulty, r.faulty...), append(rest.warnings, r.warnings...)
		rest.skipped += r.skipped
	}
	if failure != nil {
		return nil, failure
	}
	if len(crds)+len(rest.faulty) == 0 {
		return nil, noCRD(files, conversions, rest)
	}
	bundle, err := newBundle(crds, rest)
	if err != nil {
		return nil, err
	}
	return bundle.attach(conversions)
}

func noCRD(files []File, conversions []*ruleList, rest leftovers) error {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	none := "no CustomResourceDefinition found in " + cmp.Or(excerpt.List(names, 3), "0 files")
	switch {
	case len(conversions) > 0:
		return fmt.Errorf("%s, only the rules for %s in %s; give the CRDs too", none, conversions[0].crd, conversions[0].position)
	case len(rest.warnings) > 0:
		return fmt.Errorf("%s (%s skipped); %s", none, excerpt.Count(rest.skipped, "other document"), rest.warnings[0])
	case rest.skipped > 0:
		return fmt.Errorf("%s (%s skipped)", none, excerpt.Count(rest.skipped, "other document"))
	case len(files) == 1:
		return fmt.Errorf("%s, which is empty or has only comments", none)
	}
	return fmt.Errorf("%s, which are empty or have only comments", none)
}

// parser reads documents in parallel, so that one large file is as quick to
// read as many small ones.
type parser struct {
	workers  errgroup.Group
	readings []*reading
	nodes    int
	failed   atomic.Bool
	gauge    yamltext.Gauge

	mu    sync.Mutex
	names map[string]bool
}

// start hands documents to the workers, in order, until one fails.
func (p *parser) start(files []File) {
	// However many workers there are, they hold no more than one document may.
	inMemory := semaphore.NewWeighted(maxDocumentNodes)
	for _, file := range files {
		text, err := textOf(file.Data)
		if err == nil {
			err = p.admit(text)
		}
		if err != nil {
			p.readings = append(p.readings, &reading{err: inFile(file.Name, err)})
			return
		}
		for doc := range documents(text) {
			if p.failed.Load() {
				return
			}
			r := &reading{file: file.Name, published: true}
			p.readings = append(p.readings, r)
			nodes := int64(yamltext.EstimateNodes(doc.text))
			switch {
			case nodes > maxDocumentNodes:
				r.err = inFile(file.Name, &lineError{doc.line, errDocumentNodes})
			case len(p.readings) > maxDocuments:
				r.err = inFile(file.Name, errTooManyDocuments)
			default:
				r.err = inMemory.Acquire(context.Background(), nodes)
			}
			if r.err != nil {
				return
			}
			p.workers.Go(func() error {
				defer inMemory.Release(nodes)
				err := p.read(r, doc)
				if err != nil {
					p.failed.Store(true)
				}
				return err
			})
		}
	}
}

// admit counts a file's keys and values towards the limits.
func (p *parser) admit(text string) error {
	nodes := yamltext.EstimateNodes(text)
	if nodes > maxFileNodes {
		return errFileNodes
	}
	if p.nodes += nodes; p.nodes > maxSourceNodes {
		return errSourceNodes
	}
	return nil
}

func (p *parser) read(r *reading, doc document) error {
	if err := r.document(doc, &p.gauge); err != nil {
		r.err = inFile(r.file, explain(doc, err))
		return r.err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, crd := range r.crds {
		p.names[crd.Name()] = true
	}
	for _, crd := range r.faulty {
		p.names[crd.name] = true
	}
	if len(p.names) > MaxCRDs {
		return errTooManyCRDs
	}
	return nil
}
