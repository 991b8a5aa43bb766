package config

import (
	"errors"
	"strings"

	"github.com/eoio/eoio/internal/target"
)

func (c *Config) validateTarget() error {
	err := c.Target.Validate()
	if err == nil {
		return nil
	}
	if mistake, ok := errors.AsType[*target.ConfigError](err); ok {
		return invalid("target."+strings.TrimPrefix(mistake.Key, "target."), "%s", mistake.Problem)
	}
	return invalid("target", "%v", err)
}
