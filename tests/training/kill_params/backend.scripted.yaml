rule: rules:anything
