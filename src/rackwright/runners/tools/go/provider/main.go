// The provider's own main package embeds generated files that its Go module lacks.
// Only `pulumi import` and `pulumi package get-schema` read them, so they are empty here.
package main

import (
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version"
)

func main() {
	empty := []byte("{}")
	provider.Serve("kubernetes", version.Version, empty, empty)
}
