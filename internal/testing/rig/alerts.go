package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/eoio/eoio/internal/config/duration"
)

// Recording holds the instances' metrics second by second, as Prometheus would have scraped them.
type Recording struct {
	stop    context.CancelFunc
	done    chan struct{}
	scrapes int
	values  map[string][]string
}

// AwaitVerdict waits until every instance shows a level. Its first verdict is from before it had any shard.
func (r *Rig) AwaitVerdict(ctx context.Context, level string) error {
	return r.Await(ctx, func() error {
		for _, instance := range r.instances {
			metrics, err := instance.Metrics(ctx)
			if shown, _ := metrics.Sum("eoio_verdict", Label{"level", level}); shown == 0 {
				return cmp.Or(err, fmt.Errorf("the verdict of %s is not %s", instance.Name, level))
			}
		}
		return nil
	})
}

// Record scrapes until CheckQuiet is called. No instance may be started meanwhile.
func (r *Rig) Record(ctx context.Context) *Recording {
	ctx, stop := context.WithCancel(ctx)
	recording := &Recording{stop: stop, done: make(chan struct{}), values: map[string][]string{}}
	go func() {
		defer close(recording.done)
		for ok := true; ok; ok = duration.Sleep(ctx, time.Second) == nil {
			pages := map[string]string{}
			for _, instance := range r.instances {
				if page, err := instance.Get(ctx, "/metrics"); err == nil {
					pages[instance.Name] = string(page)
				}
			}
			// A round that was cut short would look as if instances were missing.
			if ctx.Err() == nil {
				for name, page := range pages {
					recording.add(name, page)
				}
				recording.scrapes++
			}
		}
	}()
	return recording
}

func (r *Recording) add(instance, page string) {
	for line := range strings.Lines(page) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(series, "eoio_") {
			name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
			series = fmt.Sprintf(`%s{job="eoio",instance=%q,%s}`, name, instance, labels)
			missed := slices.Repeat([]string{"_"}, r.scrapes-len(r.values[series]))
			r.values[series] = append(append(r.values[series], missed...), value)
		}
	}
}

// CheckQuiet ends the recording, and has promtool evaluate the shipped alerts on it. It fails if one was even pending.
func (r *Recording) CheckQuiet(ctx context.Context, dir string) error {
	r.stop()
	<-r.done
	root, err := moduleRoot(ctx)
	if err != nil || len(r.values) == 0 {
		return fmt.Errorf("checking the alerts on %d scrapes: %w", r.scrapes, cmp.Or(err, errors.New("there are no metrics")))
	}
	type series struct{ Series, Values string }
	type query struct {
		Expr string
		At   string `yaml:"eval_time"`
	}
	type test struct {
		Interval string
		Input    []series `yaml:"input_series"`
		Queries  []query  `yaml:"promql_expr_test"`
	}
	length := fmt.Sprintf("%ds", r.scrapes)
	quiet := test{Interval: "1s", Queries: []query{{Expr: "count_over_time(ALERTS[" + length + "])", At: length}}}
	for name, values := range r.values {
		quiet.Input = append(quiet.Input, series{name, strings.Join(values, " ")})
	}
	text, err := yaml.Marshal(struct {
		Rules []string `yaml:"rule_files"`
		Every string   `yaml:"evaluation_interval"`
		Tests []test
	}{[]string{filepath.Join(root, "deploy", "prometheus", "alerts.yaml")}, "1s", []test{quiet}})
	file := filepath.Join(dir, "recorded-alerts.yaml")
	if err = cmp.Or(err, os.WriteFile(file, text, 0o600)); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "promtool", "test", "rules", file).CombinedOutput(); err != nil {
		return fmt.Errorf("evaluating the alerts: %w\n%s", err, output)
	}
	return nil
}
