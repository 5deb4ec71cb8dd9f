package sets

import "github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"

func revisionsInUse(set *v1alpha1.CRDSet, clusters []v1alpha1.ManagedCluster) []string {
	var digests []string
	for _, entry := range set.Status.History {
		digests = append(digests, entry.Digest)
	}
	if position := set.Status.Rollout; position != nil {
		for _, wave := range position.Waves {
			digests = append(digests, wave.Revision)
		}
		for _, admission := range position.Admitted {
			digests = append(digests, admission.Revision)
		}
	}
	for i := range clusters {
		if entry := clusters[i].Status.Set(set.Name); entry != nil {
			digests = append(digests, entry.Revision, entry.AppliedRevision)
		}
	}
	return digests
}
