package crdsync_test

import (
	"context"
	"fmt"
	"log"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdfleet/crdfleet/pkg/crdsync"
	"github.com/crdfleet/crdfleet/pkg/manifest"
	"github.com/crdfleet/crdfleet/test/harness"
)

func ExampleEnsure() {
	// An operator would take its configuration from rest.InClusterConfig.
	cluster, err := harness.Start(harness.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer cluster.Stop()

	backups, err := manifest.Definition{
		Group: "example.com",
		Kind:  "Backup",
		Versions: []manifest.DefinitionVersion{{
			Name:   "v1",
			Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
		}},
	}.CRD()
	if err != nil {
		log.Panic(err)
	}
	for range 2 {
		result, err := crdsync.Ensure(context.Background(), cluster.Config, backups)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(result.CRDs[0].Name, result.CRDs[0].Action, result.State)
	}
	// Output:
	// backups.example.com create Synced
	// backups.example.com none Synced
}
