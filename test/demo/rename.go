package main

// rename is a release that renames a field, its rule, and an object that needs it.
type rename struct {
	subject string
	// crd and rules are files of the repository.
	crd, rules file
	object     string
	// before, inHold and after are the object's spec.
	before, inHold, after string
}

type file struct {
	name string
	data []byte
}

const exampleObject = `apiVersion: data.example.com/v1
kind: Database
metadata: {name: orders, namespace: default}
spec: {engine: postgres, storageGiB: 500}
`

const greetingObject = `apiVersion: demo.example.com/v1
kind: Greeting
metadata: {name: hello, namespace: default}
spec: {language: cy}
`

const greetingRules = `apiVersion: crdfleet.io/v1alpha1
kind: Conversion
metadata: {name: greetings.demo.example.com}
spec:
  rules:
    - {from: .spec.language, to: .spec.locale}
`

// newRename returns the examples' last release. The user's own CRDs are left alone:
// beside those it changes the demo's.
func newRename(ownCRDs bool) (rename, error) {
	if ownCRDs {
		return rename{
			subject: "Rename language to locale",
			crd:     file{greetingFile, greetingCRD("locale")},
			rules:   file{repositoryPath + "/crdfleet-demo-conversions.yaml", []byte(greetingRules)},
			object:  greetingObject,
			before:  `{"language":"cy"}`,
			inHold:  `{"language":"cy","locale":"cy"}`,
			after:   `{"locale":"cy"}`,
		}, nil
	}
	const crd, rules = repositoryPath + "/databases.yaml", repositoryPath + "/conversions.yaml"
	r, err := exampleRelease("Release v2.0.0: storageGiB becomes storage", "v2.0.0")
	return rename{
		subject: r.subject,
		crd:     file{crd, r.files[crd]},
		rules:   file{rules, r.files[rules]},
		object:  exampleObject,
		before:  `{"engine":"postgres","storageGiB":500}`,
		inHold:  `{"engine":"postgres","storage":"500Gi","storageGiB":500}`,
		after:   `{"engine":"postgres","storage":"500Gi"}`,
	}, err
}
