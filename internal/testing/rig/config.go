package rig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	configFile = "eoio.yaml"
	stateDir   = "state"
)

// Config is what goes into eoio.yaml; a zero field is left out. It spells the keys itself, apart
// from the code that reads them, so that renaming one breaks a test.
type Config struct {
	Name       string `yaml:"name"`
	Kafka      Kafka  `yaml:"kafka"`
	Partitions int    `yaml:"partitions,omitempty"`
	Ordering   string `yaml:"ordering,omitempty"`
	Target     Target `yaml:"target"`
	Retry      Retry  `yaml:"retry,omitempty"`
	// More is YAML with further top-level keys.
	More string `yaml:"-"`
	// TargetMore is YAML with further keys of the target section, indented by any amount.
	TargetMore string `yaml:"-"`
}

// Kafka is the kafka section.
type Kafka struct {
	Brokers        []string      `yaml:"brokers"`
	SessionTimeout time.Duration `yaml:"session_timeout,omitempty"`
	InstanceID     string        `yaml:"instance_id,omitempty"`
}

// Target is the target section.
type Target struct {
	Method        string        `yaml:"method,omitempty"`
	URL           string        `yaml:"url,omitempty"`
	Timeout       time.Duration `yaml:"timeout,omitempty"`
	Settle        time.Duration `yaml:"settle,omitempty"`
	MaxInFlight   int           `yaml:"max_in_flight,omitempty"`
	IdempotentFor time.Duration `yaml:"idempotent_for,omitempty"`
	Document      string        `yaml:"document,omitempty"`
	Lookup        Lookup        `yaml:"lookup,omitempty"`
}

// Lookup is the target.lookup section.
type Lookup struct {
	URL string `yaml:"url,omitempty"`
}

// Retry is the retry section.
type Retry struct {
	Attempts   int           `yaml:"attempts,omitempty"`
	Backoff    time.Duration `yaml:"backoff,omitempty"`
	MaxBackoff time.Duration `yaml:"max_backoff,omitempty"`
}

// write makes dir the home of one process, with a state directory and an address of its own.
func (c Config) write(dir, listen string) error {
	text, err := c.encode(dir, listen)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, configFile), text, 0o600)
}

func (c Config) encode(dir, listen string) ([]byte, error) {
	text, err := yaml.Marshal(struct {
		Config   `yaml:",inline"`
		StateDir string `yaml:"state_dir"`
		Listen   string `yaml:"listen"`
	}{c, filepath.Join(dir, stateDir), listen})
	if err != nil {
		return nil, fmt.Errorf("encoding the configuration: %w", err)
	}
	return append(extendTarget(text, c.TargetMore), c.More...), nil
}

// extendTarget indents more as the YAML library does, and puts it at the top of the target section.
func extendTarget(text []byte, more string) []byte {
	indent := more[:len(more)-len(strings.TrimLeft(more, " "))]
	section := "\ntarget:\n"
	for line := range strings.Lines(more) {
		section += "    " + strings.TrimSuffix(strings.TrimPrefix(line, indent), "\n") + "\n"
	}
	return []byte(strings.NewReplacer("\ntarget: {}\n", section, "\ntarget:\n", section).Replace(string(text)))
}

// These ports are below those that systems give to outgoing connections, one of which could
// otherwise take a port between our choosing it and an instance's listening on it.
const firstPort, portCount = 21000, 8000

var (
	portOffset  = rand.IntN(portCount)
	portsChosen atomic.Int32
)

// FreeAddress returns a loopback address that nothing listens on, a different one each time.
func FreeAddress() (string, error) {
	for range portCount {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(portOffset+int(portsChosen.Add(1)))%portCount)
		// A trial listener would keep the port for a moment after its closing, if another test started a process just then.
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return address, nil
		}
		_ = conn.Close()
	}
	return "", errors.New("no free port on 127.0.0.1")
}
