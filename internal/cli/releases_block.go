package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

type blockCommand struct {
	*options
	v1alpha1.Block
}

func (c *blockCommand) command(use, short string, run func(context.Context) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if (c.Image == "") == (c.Kubernetes == "") {
			return errors.New("name either --image or --kubernetes")
		}
		return run(cmd.Context())
	}}
	cmd.Flags().StringVar(&c.Image, "image", "", "A container image by its tag or digest, or a machine image as name:version. * stands for any text")
	cmd.Flags().StringVar(&c.Kubernetes, "kubernetes", "", "A Kubernetes version. * stands for any text")
	cmd.Flags().StringVar(&c.Provider, "provider", "", "Only for the Shoots of this provider type")
	return cmd
}

func newBlockCommand(o *options) *cobra.Command {
	c := &blockCommand{options: o}
	cmd := c.command("block (--image REF | --kubernetes VERSION) --reason TEXT", "Deny an image or version, whatever the evidence says", c.block)
	cmd.Flags().StringVar(&c.Reason, "reason", "", "Why it is blocked. Whoever is denied sees this")
	return cmd
}

func newUnblockCommand(o *options) *cobra.Command {
	c := &blockCommand{options: o}
	return c.command("unblock (--image REF | --kubernetes VERSION)", "Take an entry off the list of what is blocked", c.unblock)
}

func (c *blockCommand) isSame(other v1alpha1.Block) bool {
	other.Reason = c.Reason
	return other == c.Block
}

func (c *blockCommand) block(ctx context.Context) error {
	// These would match nothing, and so only seem to protect.
	switch name := c.Image[strings.LastIndex(c.Image, "/")+1:]; {
	case strings.TrimSpace(c.Reason) == "":
		return errNoReason
	case c.Image != "" && !strings.ContainsAny(name, ":*"):
		return fmt.Errorf("--image has no tag or digest; to block all of them, use %q", c.Image+":*")
	case c.Kubernetes != "" && (strings.HasPrefix(c.Kubernetes, "v") || strings.Count(c.Kubernetes, ".") != 2 && !strings.Contains(c.Kubernetes, "*")):
		return fmt.Errorf("--kubernetes takes a version such as 1.35.2, or a pattern such as 1.35.*, not %q", c.Kubernetes)
	case c.Image != "" && c.Provider != "":
		// A name does not show which of the two kinds of image it is, so this cannot be refused.
		fmt.Fprintln(c.ErrOut, "Warning: with --provider, only a machine image is blocked. To block a container image, leave --provider out.")
	}
	return c.edit(ctx, func(blocks v1alpha1.Blocks) (v1alpha1.Blocks, error) {
		return append(slices.DeleteFunc(blocks, c.isSame), c.Block), nil
	})
}

func (c *blockCommand) unblock(ctx context.Context) error {
	return c.edit(ctx, func(blocks v1alpha1.Blocks) (v1alpha1.Blocks, error) {
		if !slices.ContainsFunc(blocks, c.isSame) {
			return nil, fmt.Errorf("no entry is exactly %q; list them with: kubectl healthgate releases", cmp.Or(c.Image, c.Kubernetes))
		}
		return slices.DeleteFunc(blocks, c.isSame), nil
	})
}

// edit changes the policy's list, and prints the result.
func (c *blockCommand) edit(ctx context.Context, change func(v1alpha1.Blocks) (v1alpha1.Blocks, error)) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var stored v1alpha1.HealthGatePolicy
		if err := conn.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(stored.DeepCopy(), client.MergeFromWithOptimisticLock{})
		blocks, err := change(releases.Blocks(stored.Spec.Releases))
		if err != nil {
			return err
		}
		if stored.Spec.Releases.Blocked = nil; len(blocks) > 0 {
			stored.Spec.Releases.Blocked = &blocks
		}
		// An older CRD would drop the field without a word.
		if err := conn.Patch(ctx, &stored, patch, client.FieldValidation("Strict")); err != nil {
			return err
		}
		if c.asJSON {
			return printJSON(c.options, append(v1alpha1.Blocks{}, blocks...))
		}
		c.printBlocks("BLOCKED", blocks)
		return nil
	})
}

func (o *options) printBlocks(heading string, blocks []v1alpha1.Block) {
	if len(blocks) == 0 {
		fmt.Fprintln(o.Out, "Nothing is blocked.")
		return
	}
	t := newTable(heading, "PROVIDER", "REASON")
	for _, block := range blocks {
		t.add(cmp.Or(block.Image, "Kubernetes "+block.Kubernetes), cmp.Or(block.Provider, "any"), block.Reason)
	}
	t.print(o.Out, o.painter())
}
