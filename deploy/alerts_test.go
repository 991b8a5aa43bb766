package deploy

import (
	"bytes"
	"strings"
	"testing"
)

const alertsFile = "prometheus/alerts.yaml"

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

type ruleGroups []struct{ Rules []rule }

func alerts(t *testing.T) (rules []rule) {
	t.Helper()
	for _, group := range readYAML[struct{ Groups ruleGroups }](t, alertsFile).Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("there are no alerts")
	}
	return rules
}

func TestAlertsFireAndStayQuiet(t *testing.T) {
	const testsFile = "prometheus/alerts_test.yaml"
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range readYAML[struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Expected  []struct{} `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}](t, testsFile).Tests {
		for _, check := range test.Checks {
			if len(check.Expected) > 0 {
				firing[check.Alertname] = true
			} else {
				quiet[check.Alertname] = true
			}
		}
	}
	for _, rule := range alerts(t) {
		if !firing[rule.Alert] || !quiet[rule.Alert] {
			t.Errorf("%s needs a test in which it fires and one in which it does not", rule.Alert)
		}
	}
	run(t, "promtool", "test", "rules", testsFile)
}

func TestEveryAlertLinksToItsRunbookEntry(t *testing.T) {
	runbook, rules := read(t, "../docs/runbook.md"), alerts(t)
	for _, rule := range rules {
		if link := rule.Annotations["runbook_url"]; !strings.HasSuffix(link, "/docs/runbook.md#"+strings.ToLower(rule.Alert)) {
			t.Errorf("%s links to %q", rule.Alert, link)
		}
		if !bytes.Contains(runbook, []byte("\n### "+rule.Alert+"\n")) {
			t.Errorf("the runbook has no heading %s", rule.Alert)
		}
	}
	if entries := bytes.Count(runbook, []byte("\n### Eoio")); entries != len(rules) {
		t.Errorf("the runbook has %d entries for %d alerts", entries, len(rules))
	}
}
