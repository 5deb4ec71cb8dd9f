// Package manifests embeds the CRDs of the hub's own API, so that the binary
// can install them from anywhere.
package manifests

import "embed"

// CRDs holds the generated definitions of the hub's kinds, as crds/*.yaml.
//
//go:embed crds/*.yaml
var CRDs embed.FS
