package e2e

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdfleet/crdfleet/test/harness"
)

// refuseRewrites has admission refuse the hub's writes to the fleet's objects, but
// for dry runs. The object serves to see that the webhook is being asked.
func (m *member) refuseRewrites(object *unstructured.Unstructured) {
	m.t.Helper()
	var asked atomic.Bool
	m.server.AdmitUpdates(m.t, m.group, func(request *admissionv1.AdmissionRequest) error {
		if asked.Store(true); request.UserInfo.Username == m.user.Name && !*request.DryRun {
			return errors.New("objects are frozen")
		}
		return nil
	})
	m.eventually(func() error {
		if err := m.server.Client.Patch(m.t.Context(), object.DeepCopy(), merge("{}")); err != nil || asked.Load() {
			return err
		}
		return errors.New("the webhook has not been asked")
	})
}

func TestAMigrationThatCannotFinishIsSwitchedBackBeforeItsCRDIsReleased(t *testing.T) {
	t.Parallel()
	for removal, remove := range removals {
		for obstacle, refused := range map[string]bool{"while it settles": false, "while rewrites are refused": true} {
			t.Run(removal+" "+obstacle, func(t *testing.T) {
				t.Parallel()
				settle := "--migration-settle=10m"
				if refused {
					settle = "--migration-settle=1s"
				}
				cluster, server := spareCluster(t), harness.Shared(t, home)
				f := newFleet(t, startHub(t, cluster, cluster.Access, settle))
				m := f.joinAs(server, server.NewUser(t, harness.ManageCRDs, harness.Rule(f.group, "*", "list", "patch")))
				old := f.widget(harness.WithVersions("v1alpha1"), withColour, withShape)
				s := f.publish(old)
				f.eventually(s.ready())
				object := server.CreateObject(t, old, "web", "{colour: "+private+"}")
				if refused {
					m.refuseRewrites(object)
				}

				s.commit("Retire v1alpha1, and the shape", files(f.widget(withColour)))
				f.eventually(m.live(old.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
					if live.Annotations["crdfleet.io/unfinished"] != "Migrating" || !apihelpers.HasServedCRDVersion(live, "v1") {
						return fmt.Errorf("the migration has not begun: %v", live.Annotations)
					}
					return nil
				}))

				remove(s)
				f.eventually(m.released(old))
				f.now(m.live(old.Name, func(live *apiextensionsv1.CustomResourceDefinition) error {
					if storage, _ := apihelpers.GetCRDStorageVersion(live); storage != "v1alpha1" || !apihelpers.HasServedCRDVersion(live, "v1alpha1") {
						return fmt.Errorf("was released half way: it stores %s, and has stored %v", storage, live.Status.StoredVersions)
					}
					return nil
				}))
				// The server may go by the former spec for a moment.
				f.eventually(func() error {
					return server.Client.Patch(t.Context(), object.DeepCopy(), merge(`{"spec":{"shape":"`+private+`"}}`))
				}, m.shows(object, "shape"), m.shows(object, "colour"))
			})
		}
	}
}
