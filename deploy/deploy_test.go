// Package deploy holds the tests of the deployment files. A test whose tool is not installed is skipped,
// unless EOIO_TEST_TOOLS=required.
package deploy

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/eoio/eoio/internal/config"
)

// commitAllowance is what a stopping instance needs after its last call has ended.
const commitAllowance = 40 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t *testing.T, tool string) {
	t.Helper()
	switch _, err := exec.LookPath(tool); {
	case err == nil:
	case os.Getenv("EOIO_TEST_TOOLS") == "required":
		t.Fatal(err)
	default:
		t.Skipf("%s is not installed", tool)
	}
}

// run returns what a tool prints, and fails the test unless it exits 0.
func run(t *testing.T, tool string, arguments ...string) []byte {
	t.Helper()
	need(t, tool)
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), tool, arguments...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", tool, arguments, err, output, &stderr)
	}
	return output
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return text
}

// readYAML also reads JSON.
func readYAML[T any](t *testing.T, path string) (value T) {
	t.Helper()
	must(t, yaml.Unmarshal(read(t, path), &value))
	return value
}

func writeTemporary(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestComposeFitsItsConfiguration(t *testing.T) {
	t.Setenv("EOIO_TOKEN", "secret")
	settings, err := config.Load("compose/eoio.yaml")
	must(t, err)
	services := readYAML[struct {
		Services map[string]struct {
			Volumes     []string
			Environment map[string]string
			Grace       time.Duration `yaml:"stop_grace_period"`
		}
	}](t, "compose/compose.yaml").Services

	if got, want := services["eoio"].Grace, settings.Target.Timeout.Std()+commitAllowance; got < want {
		t.Errorf("stop_grace_period is %v, want %v", got, want)
	}
	if listeners := services["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"]; !strings.Contains(listeners, "://"+settings.Kafka.Brokers[0]) {
		t.Errorf("Kafka advertises %s, not %s", listeners, settings.Kafka.Brokers[0])
	}
	if target := strings.Replace(settings.API.ProbeListen, "0.0.0.0", "eoio", 1); !bytes.Contains(read(t, "compose/prometheus.yaml"), []byte(target)) {
		t.Errorf("Prometheus does not scrape %s", target)
	}
	for _, service := range services {
		for _, volume := range service.Volumes {
			if source, _, _ := strings.Cut(volume, ":"); strings.HasPrefix(source, ".") {
				read(t, filepath.Join("compose", source))
			}
		}
	}
	run(t, "promtool", "check", "config", "--syntax-only", "compose/prometheus.yaml")
}

func TestTheImageIsBuiltFromEveryPackage(t *testing.T) {
	kept := string(read(t, "Dockerfile.dockerignore"))
	for path := range strings.FieldsSeq(string(run(t, "go", "list", "-deps", "../cmd/eoio"))) {
		inside, ours := strings.CutPrefix(path, "github.com/eoio/eoio/")
		if folder, _, _ := strings.Cut(inside, "/"); ours && !strings.Contains(kept, "\n!"+folder+"\n") {
			t.Errorf("Dockerfile.dockerignore leaves out %s", inside)
		}
	}
}

func TestTheUnitIsValidAndWaitsForAHandOver(t *testing.T) {
	unit := string(read(t, "systemd/eoio.service"))
	_, rest, _ := strings.Cut(unit, "\nTimeoutStopSec=")
	seconds, _, _ := strings.Cut(rest, "\n")
	wait, err := time.ParseDuration(seconds + "s")
	must(t, err)
	if want := config.Default().Target.Timeout.Std() + commitAllowance; wait < want {
		t.Errorf("TimeoutStopSec is %v, want %v", wait, want)
	}

	need(t, "systemd-analyze")
	// The check wants the program to exist, and only warns of a misspelt key.
	path := writeTemporary(t, "eoio.service", strings.Replace(unit, "/usr/local/bin/eoio", "/bin/true", 1))
	output, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", path).CombinedOutput()
	if err != nil || bytes.Contains(output, []byte("eoio.service")) {
		t.Errorf("systemd-analyze verify: %v\n%s", err, output)
	}
}

func TestReleaseRefusesBadArgumentsBeforeWriting(t *testing.T) {
	need(t, "bash")
	output := filepath.Join(t.TempDir(), "dist")
	for complaint, arguments := range map[string][]string{
		"give a version":   {"v1.0.0"},
		"is not a version": {"1.0 beta", output},
		"cannot build":     {"v1.0.0", output, "linux/amd64", "linux/amd46"},
	} {
		command := exec.CommandContext(t.Context(), "bash", append([]string{"release.sh"}, arguments...)...)
		if text, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 2 || !bytes.Contains(text, []byte(complaint)) {
			t.Errorf("%q: %v\n%s", arguments, command.ProcessState, text)
		}
	}
	if _, err := os.Stat(output); err == nil {
		t.Error("the output directory was made")
	}
}
