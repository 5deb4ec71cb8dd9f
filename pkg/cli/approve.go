package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/hub/revision"
)

func newApproveCommand() *cobra.Command {
	var reviewed string
	cmd := editsSet(&cobra.Command{
		Use:     "approve SET WAVE",
		Short:   "Let a set's present revision into a wave",
		Long:    "Let a set's present revision into a wave that needs approval. The next revision needs its own.",
		Example: "  crdfleet approve gateway-api prod --revision 3f9c2a71d0c4",
		Args:    cobra.ExactArgs(2),
	}, func(set *v1alpha1.CRDSet, args []string) (string, error) {
		wave, current := args[0], set.Status.Revision
		if waves := wavesWithApproval(set); !slices.Contains(waves, wave) {
			return "", fmt.Errorf("it has no wave %q that needs approval; those that do: %s", wave, cmp.Or(strings.Join(waves, ", "), "none"))
		}
		if current == nil {
			return "", errors.New("it has no revision to approve yet")
		}
		if reviewed != "" {
			if entry, err := revision.Find(set.Status.History, reviewed); err != nil || entry.Digest != current.Digest {
				return "", fmt.Errorf("its revision is %s, not %s", excerpt.Digest(current.Digest), reviewed)
			}
		}
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.AnnotationApprovePrefix+wave, current.Digest)
		return fmt.Sprintf("revision %s from %s is approved for wave %s", excerpt.Digest(current.Digest), shortOrigin(current.Origin), wave), nil
	})
	cmd.Flags().StringVar(&reviewed, "revision", "", "the revision that you reviewed; fails if another has come since")
	return cmd
}

func wavesWithApproval(set *v1alpha1.CRDSet) (names []string) {
	for _, wave := range cmp.Or(set.Spec.Rollout, &v1alpha1.Rollout{}).Waves {
		if wave.Approval {
			names = append(names, wave.Name)
		}
	}
	return names
}
