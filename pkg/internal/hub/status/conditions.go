// Package status has what the statuses of clusters and of sets have in common: how
// conditions are kept, how changes become Events, and what a set reads in a cluster's.
package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MessageLimit bounds a message in a status.
const MessageLimit = 1024

// ReplaceConditions returns next, with the transition times of the old
// conditions whose status has not changed. Conditions that next lacks are dropped.
func ReplaceConditions(old, next []metav1.Condition) []metav1.Condition {
	now := metav1.Now().Rfc3339Copy()
	for i := range next {
		next[i].LastTransitionTime = now
		if was := meta.FindStatusCondition(old, next[i].Type); was != nil && was.Status == next[i].Status {
			next[i].LastTransitionTime = was.LastTransitionTime
		}
	}
	return next
}

// Holds returns the status of a condition that is known to hold, or not to.
func Holds(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// ReasonChanged returns a condition, and whether it is there with a new reason.
func ReasonChanged(before, after []metav1.Condition, conditionType string) (*metav1.Condition, bool) {
	was, now := meta.FindStatusCondition(before, conditionType), meta.FindStatusCondition(after, conditionType)
	return now, now != nil && (was == nil || was.Reason != now.Reason)
}
