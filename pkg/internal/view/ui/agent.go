package ui

import (
	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

var agentAdvice = map[string]string{
	v1alpha1.ReasonAgentDown:    "The agent has stopped, or cannot reach the hub. If it runs, it still repairs drift. Its log on the member says which.",
	v1alpha1.ReasonAgentFailing: "The agent answers, but cannot take up its work. Its log on the member has the whole error.",
}

// agentAlerts offers the way to an agent's log, where join puts it by default.
func (h Hub) agentAlerts(cluster *v1alpha1.ManagedCluster) []alert {
	link := report.Connected(cluster)
	advice, troubled := agentAdvice[link.Reason]
	if !troubled {
		return nil
	}
	return []alert{{
		Reason: link.Reason, Message: advice, Since: &link.LastTransitionTime,
		Commands: []string{h.memberCommand(cluster.Name, "kubectl", "logs", "deployment/crdfleet-agent-"+cluster.Name, "-n", "crdfleet-system")},
	}}
}
