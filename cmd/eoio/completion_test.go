package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Each driver loads the script, and prints what its shell would offer for $TYPED.
// Zsh completes only at a terminal, so there the two built-ins that take the result are replaced.
var completionDrivers = map[string]string{
	"bash": `eval "$(eoio completion bash)"; COMP_LINE="$TYPED later" COMP_POINT=${#TYPED}; _eoio; echo "${COMPREPLY[@]}"`,
	"zsh": `compdef() { registered=$1 }; compset() { }; compadd() { print -r -- ${(P)2} }; eval "$(eoio completion zsh)"
words=("${(@s: :)TYPED}"); CURRENT=$#words; $registered`,
	"fish": `eoio completion fish | source; complete -C $TYPED`,
}

func TestShellsCompleteCommandsFlagsAndValues(t *testing.T) {
	for shell, driver := range completionDrivers {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			for typed, want := range map[string][]string{
				"eoio rej":                    {"rejected"},
				"eoio dlt re":                 {"reject", "retry"},
				"eoio unknown resolve --not":  {"--not-applied"},
				"eoio --json dlt list --conf": {"--config"},
				"eoio completion ":            {"bash", "fish", "zsh"},
				"eoio erp --lookup f":         {"fails", "found"},
			} {
				command := exec.CommandContext(t.Context(), shell, "-c", driver)
				command.Dir = t.TempDir()
				command.Env = append(os.Environ(), "TYPED="+typed, "HOME="+t.TempDir())
				output, err := command.Output()
				if got := slices.Sorted(strings.FieldsSeq(string(output))); err != nil || !slices.Equal(got, want) {
					t.Errorf("%q offers %q (%v), want %q", typed, got, err, want)
				}
			}
		})
	}
}
