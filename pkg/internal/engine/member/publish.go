package member

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/engine/stamp"
	"github.com/crdfleet/crdfleet/pkg/internal/metawatch"
)

// Publication names the namespaces of a set's ConfigMap, which workloads on the member wait on.
type Publication struct {
	// Namespace is where it belongs, if anywhere.
	Namespace string `json:"namespace,omitempty"`
	// Former is where it was when this process took over.
	Former string `json:"former,omitempty"`
}

// published is the ConfigMap as this process last left it.
type published struct {
	namespace, resourceVersion string
	data                       map[string]string
	// establishedOrigin outlasts the ConfigMap, which may be deleted or move while a
	// revision is blocked.
	establishedOrigin string
}

const keyEstablishedOrigin = "establishedOrigin"

func configMapName(set string) string { return "crdfleet-" + set }

// progress returns the request's Progress. Only the end of a pass can tell that a set
// which publishes is Synced.
func (p *pass) progress() func(Result) {
	tell := p.Progress
	if tell == nil || p.Publication.Namespace == "" {
		return tell
	}
	return func(result Result) {
		if result.State != v1alpha1.StateSynced {
			tell(result)
		}
	}
}

// publish brings the set's ConfigMap up to date with a pass's result. A set whose
// workloads cannot learn that it is Synced is not.
func (p *pass) publish(ctx context.Context, result Result) Result {
	if p.published == nil {
		p.published = &published{namespace: p.Publication.Former}
	}
	var err error
	if !p.ReadOnly && p.current.Err() == nil {
		err = p.updateConfigMap(ctx, result)
	}
	result.PublishedIn = p.published.namespace
	if err == nil {
		return result
	}
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("%w; crdfleet join grants that with --publish-namespaces", err)
	}
	if state, message := explain(err); Urgency(state) > Urgency(result.State) {
		result.State, result.Message = state, message
	}
	if result.Err == nil {
		result.Err = err
	}
	return result
}

func (p *pass) updateConfigMap(ctx context.Context, result Result) error {
	last, namespace, name := p.published, p.Publication.Namespace, configMapName(p.Set.Set)
	if last.namespace == "" && namespace == "" {
		return nil
	}
	core, err := corev1client.NewForConfigAndClient(p.member.config, p.member.http)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if last.namespace != "" && last.namespace != namespace {
		// The rights there may have moved to the new namespace, and will not come back.
		err := deleteConfigMap(ctx, core.ConfigMaps(last.namespace), p.Set.Set)
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("deleting ConfigMap %s/%s: %w", last.namespace, name, err)
		}
		*last = published{establishedOrigin: last.establishedOrigin}
	}
	if namespace == "" {
		return nil
	}

	data := map[string]string{
		"revision": p.Bundle.Digest(), "origin": p.Origin, "state": string(result.State), "established": strconv.FormatBool(result.Established()),
	}
	if result.Established() {
		data[keyEstablishedOrigin] = p.Origin
	} else if last.establishedOrigin != "" {
		data[keyEstablishedOrigin] = last.establishedOrigin
	}
	if seen := p.sighted.Load(); maps.Equal(data, last.data) && (seen == nil || *seen == last.resourceVersion) {
		return nil
	}
	p.sighted.Store(nil)
	last.data = nil
	stored, err := writeConfigMap(ctx, core.ConfigMaps(namespace), p.Set.Set, data)
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s/%s: %w", namespace, name, err)
	}
	last.namespace, last.resourceVersion, last.data = namespace, stored.ResourceVersion, data
	last.establishedOrigin = stored.Data[keyEstablishedOrigin]
	return nil
}

// deleteConfigMap deletes the set's ConfigMap, and none that has taken its place.
func deleteConfigMap(ctx context.Context, configMaps corev1client.ConfigMapInterface, set string) error {
	live, err := configMaps.Get(ctx, configMapName(set), metav1.GetOptions{})
	if err != nil || live.Labels[v1alpha1.LabelSet] != set {
		return err
	}
	return configMaps.Delete(ctx, live.Name, *metav1.NewRVDeletionPrecondition(live.ResourceVersion))
}

// writeConfigMap lays data over the set's ConfigMap, and writes only if that changes it.
func writeConfigMap(ctx context.Context, configMaps corev1client.ConfigMapInterface, set string, data map[string]string) (*corev1.ConfigMap, error) {
	live, err := configMaps.Get(ctx, configMapName(set), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		name := metav1.ObjectMeta{Name: configMapName(set), Labels: map[string]string{v1alpha1.LabelSet: set}}
		return configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: name, Data: data}, metav1.CreateOptions{FieldManager: stamp.FieldManager})
	} else if err != nil {
		return nil, err
	}
	if live.Labels[v1alpha1.LabelSet] != set {
		return nil, failure{errors.New("it is somebody else's; delete it, or publish in another namespace")}
	}
	merged := map[string]string{}
	maps.Copy(merged, live.Data)
	if maps.Copy(merged, data); maps.Equal(merged, live.Data) {
		return live, nil
	}
	live.Data = merged
	return configMaps.Update(ctx, live, metav1.UpdateOptions{FieldManager: stamp.FieldManager})
}

// WatchPublication calls wake whenever the set's ConfigMap may have been changed, until
// ctx ends. The next pass then mends it.
func (s *Syncer) WatchPublication(ctx context.Context, set, namespace string, wake func()) {
	saw := func(version string) {
		s.sighted.Store(&version)
		wake()
	}
	listed := ""
	metawatch.Follower{
		Resource: s.member.metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace),
		Selector: v1alpha1.LabelSet + "=" + set, What: "ConfigMaps", LongestPause: 30 * time.Second,
		Item:    func(configMap *metav1.ObjectMeta) { listed = configMap.ResourceVersion },
		Listed:  func() { saw(listed); listed = "" },
		Changed: func(configMap *metav1.ObjectMeta, _ bool) { saw(configMap.ResourceVersion) },
		Broken:  func(error) {}, // A pass meets the same error, and reports it.
	}.Run(ctx)
}
