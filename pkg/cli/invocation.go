package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
)

// invocationOf says how cmd was run, less the flags that only shape its output.
func invocationOf(cmd *cobra.Command) report.Invocation {
	in := report.Invocation{Program: cmd.Root().DisplayName(), Command: cmd.Name(), Takes: func(command, flag string) bool {
		other, _, err := cmd.Root().Find([]string{command})
		return err == nil && (flag == "" || other.LocalNonPersistentFlags().Lookup(flag) != nil)
	}}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"output", "full", "show-objects", "watch"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			in.Flags = append(in.Flags, report.Flag{Name: flag.Name, Value: value, Switch: flag.NoOptDefVal != ""})
		}
	})
	return in
}
