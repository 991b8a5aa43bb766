package config

import (
	"cmp"

	"github.com/eoio/eoio/internal/event"
)

// Parser returns the parser for this pipeline's events.
func (c *Config) Parser() (*event.Parser, error) {
	parser, err := event.NewParser(c.Fields, c.OrderScope)
	if err != nil {
		return nil, invalid("fields", "%v", err)
	}
	return parser, nil
}

func (c *Config) validateEvents() error {
	// Our topics take twice the largest event, and brokers refuse requests above 100 MiB.
	const smallest, largest = 1 << 10, 32 << 20
	_, err := c.Parser()
	return cmp.Or(err, between("max_event_bytes", c.MaxEventBytes, smallest, largest), readable("schema", c.Schema))
}
