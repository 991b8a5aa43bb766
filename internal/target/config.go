package target

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/duration"
)

// claimLifetime is how long after its commit a claim may still start a call.
const claimLifetime = 5 * time.Second

// Config is the target section of the configuration.
type Config struct {
	Method  string            `yaml:"method"`
	URL     string            `yaml:"url"`
	Timeout duration.Duration `yaml:"timeout"`
	// Settle is how long after the timeout a call may still take effect.
	Settle duration.Duration `yaml:"settle"`
	// MaxInFlight and RateLimit hold for the whole group, so the caller enforces them.
	MaxInFlight int `yaml:"max_in_flight"`
	// RateLimit is in calls a second. Zero means no limit.
	RateLimit float64 `yaml:"rate_limit"`
	// IdempotentFor is how long the target itself drops a repeated key. Zero means that it does not.
	IdempotentFor duration.Duration `yaml:"idempotent_for"`
	// StoresErrors declares that the target answers a repeated key with the first call's error, too.
	StoresErrors bool `yaml:"stores_errors"`
	// Document and Reason are paths in a reply: of the target's own number, and of an error's text.
	Document string `yaml:"document"`
	Reason   string `yaml:"reason"`
	// Headers go with calls and lookups.
	Headers map[string]string `yaml:"headers"`
	Rules   []Rule            `yaml:"rules"`
	Lookup  LookupConfig      `yaml:"lookup"`
}

// LookupConfig says how to ask whether an event took effect. Without a URL there is no lookup.
type LookupConfig struct {
	URL string `yaml:"url"`
	// Document, when set, must be in a reply that counts as found. Otherwise Config.Document is tried.
	Document string `yaml:"document"`
	Rules    []Rule `yaml:"rules"`
}

// DefaultConfig lacks only the URL.
func DefaultConfig() Config {
	return Config{
		Method:      http.MethodPost,
		Timeout:     duration.Duration(30 * time.Second),
		Settle:      duration.Duration(30 * time.Second),
		MaxInFlight: 32,
	}
}

// HasLookup reports whether the target can be asked about an event.
func (c Config) HasLookup() bool { return c.Lookup.URL != "" }

// LookupIgnoresVersion reports a lookup that would take one version of an order for another. That is
// safe only where each order has a single version.
func (c Config) LookupIgnoresVersion() bool {
	address, err := parseTemplate(c.Lookup.URL)
	return err == nil && !address.uses(varEventVersion, varKey, varIdempotencyKey)
}

// ConfigError is a setting that cannot be used. It quotes no URL and no header's value.
type ConfigError struct {
	// Key is relative to the target section, as in "lookup.url" or "rules[0].status".
	Key     string
	Problem string
}

func (e *ConfigError) Error() string { return "target." + e.Key + ": " + e.Problem }

func badConfig(key, format string, args ...any) error {
	return &ConfigError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// Validate returns the first problem, as a *ConfigError.
func (c Config) Validate() error {
	_, err := c.compile()
	return err
}

// plan is a Config that has been checked and made ready for use.
type plan struct {
	call, lookup endpoint
	reason       replyPath
	// lookupNeedsDocument is set when the user said where a lookup's reply has its document.
	lookupNeedsDocument bool
	header              http.Header
	secrets             secrets
}

// endpoint is one kind of request with the way to read its replies.
type endpoint struct {
	address  *template
	document replyPath
	rules    []rule
}

func (c Config) compile() (p plan, err error) {
	if p.call, err = compileEndpoint("", c.URL, c.Document, c.Rules, callResults); err != nil {
		return p, err
	}
	if err = c.checkLimits(); err != nil {
		return p, err
	}
	if p.reason, err = compilePath("reason", c.Reason); err != nil {
		return p, err
	}
	if p.header, err = compileHeaders(c.Headers); err != nil {
		return p, err
	}
	if p.lookup, err = c.compileLookup(); err != nil {
		return p, err
	}
	if p.lookupNeedsDocument = c.Lookup.Document != ""; !p.lookupNeedsDocument {
		p.lookup.document = p.call.document
	}
	p.secrets = collectSecrets(p.header, p.call.address, p.lookup.address)
	return p, nil
}

func (c Config) compileLookup() (endpoint, error) {
	if !c.HasLookup() && c.Lookup.Document == "" && len(c.Lookup.Rules) == 0 {
		return endpoint{}, nil
	}
	lookup, err := compileEndpoint("lookup.", c.Lookup.URL, c.Lookup.Document, c.Lookup.Rules, lookupResults)
	if err == nil && !lookup.address.uses(varOrderID, varKey, varIdempotencyKey, varDocument) {
		err = badConfig("lookup.url", "would ask the same about every order: add {orderId} and {eventVersion}, {key} or {idempotencyKey}")
	}
	return lookup, err
}

func compileEndpoint(prefix, address, document string, rules []Rule, results []Result) (e endpoint, err error) {
	if e.address, err = parseTemplate(address); err != nil {
		return e, badConfig(prefix+"url", "%v", err)
	}
	if e.document, err = compilePath(prefix+"document", document); err != nil {
		return e, err
	}
	e.rules, err = compileRules(prefix+"rules", rules, results)
	return e, err
}

func (c Config) checkLimits() error {
	const longestWait = duration.Duration(24 * time.Hour)
	methods := []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	doubt := duration.Duration(claimLifetime) + c.Timeout + c.Settle
	switch {
	case !slices.Contains(methods, c.Method):
		return badConfig("method", "is %q: use POST, PUT, PATCH or DELETE", c.Method)
	case c.Timeout <= 0 || c.Timeout > longestWait:
		return badConfig("timeout", "is %s: it must be above 0s and at most %s", c.Timeout, longestWait)
	case c.Settle < 0 || c.Settle > longestWait:
		return badConfig("settle", "is %s: it must be from 0s to %s", c.Settle, longestWait)
	case c.MaxInFlight < 1:
		return badConfig("max_in_flight", "is %d: it must be at least 1", c.MaxInFlight)
	case c.RateLimit < 0 || math.IsNaN(c.RateLimit) || math.IsInf(c.RateLimit, 0):
		return badConfig("rate_limit", "is %v: give calls a second, or 0 for no limit", c.RateLimit)
	case c.IdempotentFor != 0 && c.IdempotentFor <= doubt:
		return badConfig("idempotent_for", "is %s, too short ever to send again safely: it must exceed %s (%s + timeout + settle), or be left out",
			c.IdempotentFor, doubt, claimLifetime)
	case c.StoresErrors && c.IdempotentFor == 0:
		return badConfig("stores_errors", "applies only to an idempotent target: set idempotent_for, or leave this out")
	}
	return nil
}
