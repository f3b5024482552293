// Command steelyard scores a model on chart reading and data-science code.
package main

import (
	"context"
	"os"

	"github.com/steelyard-eval/steelyard/cli"
)

func main() {
	os.Exit(cli.Main(context.Background(), cli.Config{}))
}
