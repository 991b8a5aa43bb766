// Package service runs everything that "eoio run" is: the processor and its HTTP server.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/processor"
)

// Options are the parts of a service that do not come from the configuration. All are optional.
type Options struct {
	Log *slog.Logger
	// BrokerToken is the embedded broker's start token.
	BrokerToken string
	// Listening is told the HTTP server's address.
	Listening func(addr string)
}

// environment is what the parts of a service share.
type environment struct {
	settings *config.Config
	log      *slog.Logger
	metrics  prometheus.Registerer
}

// parts run beside the processor, each until its context ends. An error from one stops the service.
var parts []func(context.Context, environment) error

// Run serves until ctx ends, and returns nil after a clean hand-over.
func Run(ctx context.Context, settings *config.Config, options Options) error {
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	worker, err := processor.New(settings, processor.Options{Log: log, Metrics: registry, TransactionalIDSuffix: options.BrokerToken})
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("listening on %s: %w: set listen to a free address", settings.Listen, err)
	}
	log.Info("listening", "address", listener.Addr().String())
	if options.Listening != nil {
		options.Listening(listener.Addr().String())
	}
	server := &http.Server{Handler: probes(worker, registry), ReadHeaderTimeout: 10 * time.Second}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return worker.Run(running) })
	for _, part := range parts {
		group.Go(func() error { return part(running, environment{settings, log, registry}) })
	}
	err = errors.Join(group.Wait(), server.Close())
	<-served
	return err
}

func probes(worker *processor.Processor, registry *prometheus.Registry) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !worker.Ready() {
			http.Error(w, "joining the group and restoring", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	return mux
}
