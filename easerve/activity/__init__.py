"""What users do: the kinds of event, who a user is, and how events become a history."""
