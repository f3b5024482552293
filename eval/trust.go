package eval

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// A run's file may come from anybody, so the program and the server that it names
// are used only if this user has named them for this run. The user's cache
// remembers that, as an empty file for each choice.

// programs is what the settings choose to execute, or empty if they choose nothing.
func (s Sandbox) programs() string {
	if cmp.Or(s.Python, s.Image, s.BaseImage, s.RecipeDir) == "" {
		return ""
	}
	return asJSON([]string{s.Python, s.Image, s.BaseImage, s.RecipeDir})
}

func (m Model) address() string { return withoutSecrets(cmp.Or(m.APIURL, m.BaseURL)) }

// namingRun is the run whose file names the choices: the original, if a copy is being judged.
func (a *attempt) namingRun() string {
	if a.config.Mode == Rescore && a.config.origin != "" {
		return a.config.origin
	}
	return a.store.Dir()
}

func (a *attempt) choiceFile(choice string) string {
	return filepath.Join(a.config.CacheDir, "choices", store.Hash([]byte(asJSON([]string{absolute(a.namingRun()), choice}))))
}

// onlyStored reports whether a choice has nothing behind it but the run's file.
func (a *attempt) onlyStored(choice, stored string) bool {
	return choice != "" && choice == stored && !exists(a.choiceFile(choice))
}

func (a *attempt) foreignPrograms() bool {
	c := a.config
	return c.Mode != Start && !c.Sandbox.Confirmed && a.earlier != nil &&
		a.onlyStored(c.Sandbox.programs(), a.earlier.settings.Config.Sandbox.programs())
}

func (a *attempt) foreignAddress() bool {
	c := a.config
	return c.Mode != Start && !c.Model.Confirmed && c.Model.APIKey == "" && a.earlier != nil &&
		a.onlyStored(c.Model.address(), a.earlier.settings.Config.Model.address())
}

func (a *attempt) checkPrograms() error {
	if !a.foreignPrograms() {
		return nil
	}
	s := a.config.Sandbox
	return steelyard.Invalidf("the run in %s would execute %s, which you have not named for it on this machine. "+
		"If you trust it, give it again with --python, --sandbox-image, --sandbox-base-image or --sandbox-recipe; "+
		"for the pinned environment, give --sandbox auto", a.namingRun(), cmp.Or(s.Python, s.Image, s.RecipeDir, s.BaseImage))
}

// rememberChoices may fail, at the price of naming them again.
func (a *attempt) rememberChoices() {
	for choice, foreign := range map[string]bool{a.config.Sandbox.programs(): a.foreignPrograms(), a.config.Model.address(): a.foreignAddress()} {
		if file := a.choiceFile(choice); choice != "" && !foreign && os.MkdirAll(filepath.Dir(file), 0o777) == nil {
			_ = os.WriteFile(file, nil, 0o666)
		}
	}
}
