package status

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// eventLimit is the longest note that the server takes.
const eventLimit = 1024

// Announce records an Event and logs it.
func Announce(recorder events.EventRecorder, obj client.Object, eventType, reason, format string, args ...any) {
	note := excerpt.Text(fmt.Sprintf(format, args...), eventLimit)
	ctrl.Log.Info(reason, "name", obj.GetName(), "note", note)
	// The recorder folds Events of one reason and action into a series, and keeps
	// only the first note; the note in the action keeps different news apart.
	recorder.Eventf(obj, nil, eventType, reason, excerpt.Text(note, 128), "%s", note)
}

// EventType returns the type of an Event that brings good news, or bad.
func EventType(good bool) string {
	if good {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}
