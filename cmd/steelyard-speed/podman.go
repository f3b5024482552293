package main

import "context"

// measurePodman sets Podman against the native sandbox, on the first answer set.
func measurePodman(ctx context.Context, b *bench) error {
	sets, err := b.answerSets()
	if err != nil {
		return err
	}
	c := comparison{against: "the native sandbox", mayDiffer: randomVerdicts}
	if c.theirs, err = b.scoreAnswers(ctx, sets[0], "--sandbox", "native"); err != nil {
		return err
	}
	flags := []string{"--sandbox", "podman"}
	if b.BaseImage != "" {
		flags = append(flags, "--sandbox-base-image", b.BaseImage)
	}
	if c.ours, err = b.scoreAnswers(ctx, sets[0], flags...); err != nil {
		return err
	}
	c.work = "DS-1000 in Podman, " + sets[0]
	return c.print(b.stdout)
}
