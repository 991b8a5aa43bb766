package config

import (
	"errors"
	"strings"
	"testing"
)

func TestWebhookMistakesNameTheirKeyAndNoSecret(t *testing.T) {
	const start = "kafka: {brokers: [127.0.0.1:9092]}\ntarget: {url: http://127.0.0.1:9000/}\nwebhooks:\n- {name: shop, url: http://127.0.0.1:9001/, "
	for keys, want := range map[string]string{
		"timeout: 1s":                        "secret",
		"secret: whsec_hidden!":              "secret",
		"secrets: [good, whsec_hidden!]":     "secrets[1]",
		"secret_file: /no/such/file":         "secret_file",
		"secret: s, types: []":               "types",
		"secret: s, types: [order.confirmd]": "types[0]",
		"secret: s, customers: []":           "customers",
		"secret: s, max_in_flight: 0":        "max_in_flight",
	} {
		_, err := Parse([]byte(start + keys + "}"))
		if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Key != "webhooks[0]."+want || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: got %v, want a mistake in %s", keys, err, want)
		}
	}
}
