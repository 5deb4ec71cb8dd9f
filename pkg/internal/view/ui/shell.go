package ui

import (
	"slices"

	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// command aims a command at the hub.
func (h Hub) command(words ...string) string {
	words = slices.Concat(words, []string{"--context", h.Context})
	if h.Kubeconfig != "" {
		words = append(words, "--kubeconfig", h.Kubeconfig)
	}
	return report.ShellLine(words...)
}

// memberCommand aims a command at the context that has a member's name: in the
// hub's kubeconfig if that has one, and else in the user's default.
func (h Hub) memberCommand(cluster string, words ...string) string {
	member := Hub{Context: cluster}
	if slices.Contains(h.Contexts, cluster) {
		member.Kubeconfig = h.Kubeconfig
	}
	return member.command(words...)
}
