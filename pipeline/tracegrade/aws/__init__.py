"""CloudWatch in, CloudWatch out, continuous scoring and driving a live agent."""
