language: en
timezone: UTC
