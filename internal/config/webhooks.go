package config

import (
	"cmp"
	"fmt"
	"slices"
)

// Webhook is an endpoint that is told of outcomes.
type Webhook struct {
	Name   string `yaml:"name"`
	URL    string `yaml:"url"`
	Secret string `yaml:"secret"`
}

func validateWebhooks(webhooks []Webhook) error {
	for i, webhook := range webhooks {
		key := fmt.Sprintf("webhooks[%d]", i)
		if slices.ContainsFunc(webhooks[:i], func(other Webhook) bool { return other.Name == webhook.Name }) {
			return invalid(key+".name", "two webhooks are called %q: rename one", webhook.Name)
		}
		err := cmp.Or(
			required(key+".name", webhook.Name, "shop"),
			validateName(key+".name", webhook.Name),
			httpURL(key+".url", webhook.URL),
			required(key+".secret", webhook.Secret, `"${SHOP_SECRET}"`),
		)
		if err != nil {
			return err
		}
	}
	return nil
}
