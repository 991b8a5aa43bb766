package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/dev"
	"github.com/eoio/eoio/internal/server/service"
)

type devCommand struct {
	Dir    string            `default:"eoio-dev" placeholder:"DIR" help:"Where the broker keeps its data (default eoio-dev)."`
	Port   *int              `placeholder:"N" help:"The broker's port on 127.0.0.1; 0 picks a free one (default: as in kafka.brokers, or 9092)."`
	Listen string            `placeholder:"ADDRESS" help:"The service's HTTP address, in place of the configuration's."`
	For    duration.Duration `placeholder:"D" help:"Stop after this time, as Ctrl-C does."`
	Rate   int               `default:"40" placeholder:"N" help:"The demo's events a second (default 40)."`
	Seed   uint64            `default:"1" placeholder:"N" help:"Decides the demo's events and faults."`
	Batch  bool              `help:"Let the demo send its orders in batches."`

	ChangeIdentity bool `help:"Go on with the kept data although fields or input now make other events of the same records."`
}

func (*devCommand) Help() string {
	return `Starts an embedded broker, to which any Kafka client can produce, and the real service. It is not for production.
It prints the address of the console, and reloads the configuration as "eoio run" does.

With a configuration, it delivers to your target and keeps the broker's data from run to run.

With none, it starts afresh, and sends sample orders to a simulated ERP that loses replies, commits late and goes down.
On Ctrl-C it stops the traffic, lets the service finish, and compares the ERP's books with what was sent.
It exits 1 if a promise was broken. Orders for which you publish or resubmit events are left out of that check.

With --shadow the service sends nothing. The demo then has a careless old system book the orders, and ends with the shadow report.

Examples:

    eoio dev
    eoio dev --for 30s --json
    eoio dev --config eoio.yaml`
}

func (c *devCommand) Validate() error {
	if c.Port != nil && (*c.Port < 0 || *c.Port > math.MaxUint16) {
		return fmt.Errorf("--port is %d: give one from 0 to %d", *c.Port, math.MaxUint16)
	}
	if c.Rate < 1 {
		return fmt.Errorf("--rate is %d: give at least 1", c.Rate)
	}
	return nil
}

func (c *devCommand) Run(ctx context.Context, a *app) error {
	hangups := catchHangups()
	if c.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.For.Std())
		defer cancel()
	}
	options := dev.Options{
		Dir: c.Dir, Port: c.Port, Listen: c.Listen, Out: a.stdout, ChangeIdentity: c.ChangeIdentity, Shadow: a.Shadow,
		Service: func(ctx context.Context, settings *config.Config, brokerToken string, listening func(string)) error {
			options := a.serviceOptions(settings, hangups, func(next *config.Config) {
				next.Kafka, next.Listen = settings.Kafka, settings.Listen
				if !a.hasConfig() {
					// A shadow run's own folder is added again after this.
					next.StateDir = strings.TrimSuffix(settings.StateDir, string(filepath.Separator)+settings.Name)
				}
			})
			options.BrokerToken, options.Listening = brokerToken, listening
			return service.Run(ctx, settings, options)
		},
	}
	if a.JSON {
		options.Out = a.stderr
	}
	if a.hasConfig() && c.Batch {
		return usagef("--batch is for the demo: with a configuration, set target.batch in it")
	}
	if a.hasConfig() {
		return dev.Run(ctx, cmp.Or(a.ConfigFile, defaultConfigFile), options)
	}

	demo := dev.DemoOptions{Options: options, Seed: c.Seed, Rate: c.Rate, Batch: c.Batch}
	if a.Shadow {
		report, err := dev.ShadowDemo(ctx, demo)
		if err != nil {
			return err
		}
		return printChosen(a, reportOutput{}, report, report.Warnings, printShadowCSV, printShadowTables)
	}
	report, err := dev.Demo(ctx, demo)
	if err != nil {
		return err
	}
	if a.JSON {
		err = a.printJSON(report)
	} else {
		_, err = fmt.Fprint(a.stdout, report)
	}
	if err == nil && !report.OK() {
		return errFinding
	}
	return err
}
