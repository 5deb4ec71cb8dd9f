package judge

import "k8s.io/apimachinery/pkg/util/version"

// Server is what an API server lets pass that another would refuse. The zero value
// lets nothing pass.
type Server struct {
	// ratchets lets an update keep most values that no longer fit the schema.
	ratchets bool
	// ignoresOverflow takes a number or a limit that its format cannot hold.
	ignoresOverflow bool
	// mergesPartialKeys reads an item of a map list that has only some of its keys.
	mergesPartialKeys bool
}

// ServerOf returns the Server of a Kubernetes version.
func ServerOf(gitVersion string) Server {
	v, err := version.ParseGeneric(gitVersion)
	if err != nil {
		return Server{}
	}
	since := func(minor uint) bool { return v.AtLeast(version.MajorMinor(1, minor)) }
	return Server{ratchets: since(30), ignoresOverflow: !since(35), mergesPartialKeys: since(34)}
}
