AWSTemplateFormatVersion: "2010-09-09"
Description: An S3 archive of one agent's telemetry, a role for GitHub Actions, and alarms on tracegrade's scores.

Parameters:
  AgentLogGroup:
    Type: String
    Description: The agent's log group, such as /aws/bedrock-agentcore/runtimes/order_support-AbCdE12345-DEFAULT.
    AllowedPattern: "[.\\-_/#A-Za-z0-9]+"
  SharedSpans:
    Type: String
    Default: archive
    AllowedValues: [archive, leave]
    Description: Whether to archive aws/spans, which holds every agent's spans. Leave it only with unified telemetry.
  ResultsLogGroup:
    Type: String
    Default: ""
    Description: The group that AgentCore's own evaluations write results to, if any.
  ArchiveDays:
    Type: Number
    Default: 400
    MinValue: 1
    Description: How long the archive keeps telemetry, conversations included.
  GitHubSubject:
    Type: String
    Description: The OIDC subject that may take the role, such as repo:acme/shop:environment:tracegrade.
    AllowedPattern: "repo:[^*?]+"
  OidcProviderArn:
    Type: String
    Default: ""
    Description: The account's identity provider for GitHub Actions. If empty, one is made.
  AgentRuntimeArn:
    Type: String
    Default: ""
    Description: The runtime that `tracegrade invoke` may call by IAM, if any.
  TestUserPrefix:
    Type: String
    Default: ""
    Description: Where test users' secrets are, such as tracegrade/test-users/. If empty, the role reads no secret.
  JudgeModelArns:
    Type: CommaDelimitedList
    Default: ""
    Description: The Bedrock models and inference profiles that judges may call, if any.
  Namespace:
    Type: String
    Default: Tracegrade/Evaluations
    Description: The namespace that scores are published under.
  ServiceName:
    Type: String
    Description: The agent's service.name, such as order_support.DEFAULT.
  AlarmEvaluator:
    Type: String
    Default: Check.TurnSucceeded
    Description: The evaluator to alarm on. Higher must be better.
  AlarmMinimum:
    Type: Number
    Default: 0.9
    Description: The lowest acceptable mean.
  AlarmPeriodSeconds:
    Type: Number
    Default: 86400
    AllowedValues: [3600, 21600, 86400]
    Description: The time that a mean covers. Keep a day for nightly runs; an hour suits `tracegrade watch`.

Conditions:
  ArchivesSharedSpans: !Equals [!Ref SharedSpans, archive]
  HasResults: !Not [!Equals [!Ref ResultsLogGroup, ""]]
  NeedsProvider: !Equals [!Ref OidcProviderArn, ""]
  HasRuntime: !Not [!Equals [!Ref AgentRuntimeArn, ""]]
  HasTestUsers: !Not [!Equals [!Ref TestUserPrefix, ""]]
  HasJudges: !Not [!Equals [!Join ["", !Ref JudgeModelArns], ""]]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, Prefix: archive/, ExpirationInDays: !Ref ArchiveDays}
          - {Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 7}}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  FirehoseRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: firehose.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {sts:ExternalId: !Ref AWS::AccountId}}
      Policies:
        - PolicyName: write-archive
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetBucketLocation, s3:ListBucket, s3:ListBucketMultipartUploads]
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [s3:AbortMultipartUpload, s3:GetObject, s3:PutObject]
                Resource: !Sub "${Bucket.Arn}/archive/*"

  # CloudWatch's records arrive gzipped and tracegrade reads them so: the stream neither converts nor compresses.
  Firehose:
    Type: AWS::KinesisFirehose::DeliveryStream
    Properties:
      DeliveryStreamType: DirectPut
      ExtendedS3DestinationConfiguration:
        BucketARN: !GetAtt Bucket.Arn
        RoleARN: !GetAtt FirehoseRole.Arn
        Prefix: archive/
        CompressionFormat: UNCOMPRESSED
        BufferingHints: {IntervalInSeconds: 300, SizeInMBs: 64}

  SubscriptionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: logs.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              ArnLike: {aws:SourceArn: !Sub "arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:*"}
      Policies:
        - PolicyName: feed-firehose
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [firehose:PutRecord, firehose:PutRecordBatch]
                Resource: !GetAtt Firehose.Arn

  SpansSubscription:
    Type: AWS::Logs::SubscriptionFilter
    Condition: ArchivesSharedSpans
    Properties:
      LogGroupName: aws/spans
      FilterPattern: ""
      DestinationArn: !GetAtt Firehose.Arn
      RoleArn: !GetAtt SubscriptionRole.Arn

  AgentSubscription:
    Type: AWS::Logs::SubscriptionFilter
    Properties:
      LogGroupName: !Ref AgentLogGroup
      FilterPattern: ""
      DestinationArn: !GetAtt Firehose.Arn
      RoleArn: !GetAtt SubscriptionRole.Arn

  ResultsSubscription:
    Type: AWS::Logs::SubscriptionFilter
    Condition: HasResults
    Properties:
      LogGroupName: !Ref ResultsLogGroup
      FilterPattern: ""
      DestinationArn: !GetAtt Firehose.Arn
      RoleArn: !GetAtt SubscriptionRole.Arn

  ScoresLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 400

  OidcProvider:
    Type: AWS::IAM::OIDCProvider
    Condition: NeedsProvider
    Properties:
      Url: https://token.actions.githubusercontent.com
      ClientIdList: [sts.amazonaws.com]

  GitHubRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Federated: !If [NeedsProvider, !Ref OidcProvider, !Ref OidcProviderArn]}
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Ref GitHubSubject
      Policies:
        - PolicyName: tracegrade
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: FindTelemetry  # These two cannot be narrowed to a resource.
                Effect: Allow
                Action: [logs:DescribeLogGroups, xray:GetTraceSegmentDestination]
                Resource: "*"
              - Sid: Pull
                Effect: Allow
                Action: logs:FilterLogEvents
                Resource:
                  - !Sub "arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:aws/spans:*"
                  - !Sub "arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${AgentLogGroup}:*"
              - Sid: Publish
                Effect: Allow
                Action: [logs:CreateLogStream, logs:GetLogEvents, logs:PutLogEvents]
                Resource: !GetAtt ScoresLogGroup.Arn
              - Sid: ListBucket
                Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Sid: ReadArchive
                Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Bucket.Arn}/archive/*"
              - Sid: KeepStore
                Effect: Allow
                Action: [s3:AbortMultipartUpload, s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource: !Sub "${Bucket.Arn}/store/*"
              - Sid: PublishTables
                Effect: Allow
                Action: [s3:AbortMultipartUpload, s3:PutObject]
                Resource: !Sub "${Bucket.Arn}/tables/*"
              - !If
                - HasRuntime
                - Sid: Invoke
                  Effect: Allow
                  Action: bedrock-agentcore:InvokeAgentRuntime
                  Resource: [!Ref AgentRuntimeArn, !Sub "${AgentRuntimeArn}/runtime-endpoint/*"]
                - !Ref AWS::NoValue
              - !If
                - HasTestUsers
                - Sid: SignInTestUsers
                  Effect: Allow
                  Action: [secretsmanager:GetSecretValue, secretsmanager:PutSecretValue]
                  Resource: !Sub "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${TestUserPrefix}*"
                - !Ref AWS::NoValue
              - !If
                - HasJudges
                - Sid: Judge
                  Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Ref JudgeModelArns
                - !Ref AWS::NoValue

  AlarmTopic:
    Type: AWS::SNS::Topic

  LowScoreAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub "The mean of ${AlarmEvaluator} for ${ServiceName} is under ${AlarmMinimum}."
      Namespace: !Ref Namespace
      MetricName: !Ref AlarmEvaluator
      Dimensions: [{Name: service.name, Value: !Ref ServiceName}]
      Statistic: Average
      Period: !Ref AlarmPeriodSeconds
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: !Ref AlarmMinimum
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  # A scorer that has stopped would otherwise look like a healthy agent.
  NoScoresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub "No session of ${ServiceName} from the last two days has a published score."
      Namespace: !Ref Namespace
      MetricName: !Ref AlarmEvaluator
      Dimensions: [{Name: service.name, Value: !Ref ServiceName}]
      Statistic: SampleCount
      Period: 86400
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  Bucket:
    Description: Holds archive/, store/ and tables/.
    Value: !Ref Bucket
  RoleArn:
    Description: The role for GitHub Actions.
    Value: !GetAtt GitHubRole.Arn
  ScoresLogGroup:
    Description: The group for `tracegrade publish --log-group`.
    Value: !Ref ScoresLogGroup
  AlarmTopic:
    Description: Subscribe to this to hear of alarms.
    Value: !Ref AlarmTopic
