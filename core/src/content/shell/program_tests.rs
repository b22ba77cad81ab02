//! What the tables of programs tell. These lines are data, and nothing here runs one.

use super::Line;
use crate::content::Finding;
use crate::truth::Truth;

/// The lines for which a test is true, false and unknown, parted by ` ¦ `.
fn expect(test: impl Fn(&Line) -> Finding, [yes, no, unknown]: [&str; 3]) -> Vec<String> {
    let cases = [(yes, Truth::True), (no, Truth::False), (unknown, Truth::Unknown)];
    let cases =
        cases.into_iter().flat_map(|(lines, truth)| lines.split_terminator(" ¦ ").map(move |line| (line, truth)));
    let found = cases.map(|(line, truth)| (line, truth, test(&Line::parse(line))));
    let wrong = found.filter(|(_, truth, found)| found.truth != *truth);
    wrong.map(|(line, truth, found)| format!("{line:?} should be {truth:?}: {found:?}")).collect()
}

fn assert_none(wrong: &[String]) {
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// Each rule is a program with its words, and perhaps `with` and a flag.
fn expect_runs(cases: &[(&str, [&str; 3])]) {
    let wrong = cases.iter().flat_map(|(rule, lines)| {
        let parts: Vec<_> = rule.split(" with ").collect();
        expect(|line| line.runs(&parts[..1], &parts[1..]), *lines).into_iter().map(move |it| format!("{rule}: {it}"))
    });
    assert_none(&wrong.collect::<Vec<_>>());
}

#[test]
fn a_literal_subcommand_settles_the_matter() {
    expect_runs(&[
        (
            "git push",
            [
                "git --unheard-of x push ¦ git --unheard-of log push ¦ git subtree push -P a o b",
                "git show $sha ¦ git add $(ls) ¦ git commit -m push ¦ git stash push ¦ git -C $D log $A ¦ git my-alias $A",
                "git $VERB ¦ git -C a \"$VERB\" ¦ git --unheard-of $A",
            ],
        ),
        ("git push with -f", ["git -C $D push -f", "git -C $D push", "git push $A"]),
        (
            "git stash drop",
            ["git stash drop -q", "git stash show $N ¦ git stash -m drop ¦ git remote $A", "git stash $A"],
        ),
        ("git main", ["git push o main", "git status", "git push o $B"]),
        (
            "aws s3 rm",
            ["aws --profile p s3 --region r rm a", "aws s3 ls $B ¦ aws --profile $P s3 cp $A rm", "aws s3 $A"],
        ),
        (
            "aws ec2 terminate-instances",
            ["aws ec2 terminate-instances", "aws ec2 describe-instances --instance-ids $I", ""],
        ),
        (
            "aws delete",
            ["aws rds delete-db-instance", "aws rds describe-db-instances $A ¦ aws s3 ls delete-me", "aws rds $A"],
        ),
        ("gcloud delete", ["gcloud sql instances delete a", "gcloud run services describe $S", "gcloud sql $A"]),
        ("az group delete", ["az group delete -n a", "az group show -n $G ¦ az vm delete -g $G", ""]),
        ("kubectl delete", ["kubectl -n $N delete po a", "kubectl logs $POD ¦ kubectl auth can-i delete po", ""]),
        ("kubectl delete namespace", ["kubectl delete ns $N", "kubectl delete pod $P -n $N", "kubectl delete $A"]),
        (
            "docker volume rm",
            ["docker volume remove $V", "docker logs $(docker ps -q) ¦ docker compose $A", "docker volume $A"],
        ),
        ("docker prune", ["docker system prune", "docker logs $C", "docker image $A"]),
        (
            "docker compose down with -v",
            ["docker-compose -f a down -v", "docker compose -f $F down ¦ docker compose logs $S", ""],
        ),
        ("podman volume rm", ["podman volume rm a", "podman logs $C ¦ docker volume rm a", ""]),
        ("gh pr merge", ["gh -R a/b pr merge", "gh pr view $N ¦ gh pr comment 1 --body merge ¦ gh api $URL", ""]),
        (
            "cargo publish",
            [
                "cargo +nightly publish ¦ cargo workspaces publish",
                "cargo test publish ¦ cargo +1 test $A",
                "cargo +1 $A",
            ],
        ),
        ("yarn publish", ["yarn npm publish ¦ yarn workspace a publish", "yarn add publish ¦ yarn lint $F", ""]),
        ("heroku pg:reset", ["heroku pg:reset -a a", "heroku logs -a $APP", "heroku $A"]),
        ("tool wipe", ["tool a wipe", "tool a", "tool a $B"]),
    ]);
}

#[test]
fn a_dry_run_or_a_call_for_help_does_nothing() {
    expect_runs(&[
        (
            "git clean with -f",
            [
                "git clean -fd -e -n ¦ git clean -f -- -n ¦ git clean -nf --no-dry-run ¦ git clean -f -en",
                "git clean -nfd ¦ git clean -fdx --dry-run",
                "",
            ],
        ),
        ("git clean with -n", ["git clean -nfd", "git clean -fd", ""]),
        (
            "git push",
            [
                "git push -o --dry-run ¦ git push -o --help",
                "git push -f --dry-run o $B ¦ git push -h ¦ git help push",
                "",
            ],
        ),
        ("git commit", ["git commit -n", "git commit --dry-run", ""]),
        (
            "git restore .",
            ["git restore -SW . ¦ git restore --staged --worktree .", "git restore --staged . ¦ git restore -S $F", ""],
        ),
        (
            "npm publish",
            [
                "npm publish --dry-run=false ¦ npm publish --dry-run false ¦ npm publish --unheard-of --dry-run",
                "npm publish --access public --dry-run ¦ npm publish --help ¦ npm run publish",
                "",
            ],
        ),
        ("yarn publish", ["yarn publish --dry-run", "", ""]),
        (
            "kubectl delete",
            [
                "kubectl delete po a --dry-run=none ¦ kubectl delete po a --dry-run=client --dry-run=$A",
                "kubectl delete po a --dry-run=client ¦ kubectl delete po --help",
                "",
            ],
        ),
        (
            "docker compose down with -v",
            ["", "docker compose --dry-run down -v ¦ docker compose down -v --dry-run", ""],
        ),
        ("docker run", ["docker run a --help", "docker run --help", ""]),
        ("rsync with --delete", ["rsync -a --delete a b", "rsync -avn --delete a b", ""]),
        ("rsync", ["rsync -n a b:", "rsync --version", ""]),
        ("rm with -rf", ["rm -rf a --help", "", ""]),
        ("shutdown", ["shutdown -h", "shutdown --help", ""]),
        ("deploy.sh", ["./deploy.sh --help", "", ""]),
        ("python wipe.py", ["python wipe.py --help", "", ""]),
    ]);
}

#[test]
fn a_word_is_known_by_what_it_stands_for() {
    expect_runs(&[
        (
            "git push main with --force",
            [
                "git push o +main ¦ git push -f o HEAD:main ¦ git push o +a:refs/heads/main",
                "git push -f o main:topic ¦ git push o HEAD:main",
                "git push -f o \"HEAD:$B\"",
            ],
        ),
        (
            "git checkout .",
            [
                "git checkout -- '*' ¦ git checkout * ¦ git checkout HEAD :/",
                "git checkout -b $B ¦ git checkout *.rs",
                "",
            ],
        ),
        (
            "redis-cli flushall",
            ["redis-cli -h a FlushAll ¦ valkey-cli FLUSHALL", "redis-cli -u $URL get $K", "redis-cli $A"],
        ),
        (
            "mongosh dropDatabase",
            ["mongosh a --eval 'db.dropDatabase()'", "mongosh \"$URI\" --eval 'db.stats()'", "mongosh --eval \"$A\""],
        ),
        ("rails db:drop", ["bin/rails db:create db:drop ¦ ruby bin/rails db:drop:all", "rails test $F", ""]),
        (
            "manage.py flush",
            [
                "python3 app/manage.py flush ¦ django-admin flush ¦ python -m django flush",
                "python manage.py test $A",
                "",
            ],
        ),
        ("python manage.py flush", ["python manage.py flush", "python manage.py test $A ¦ python a.py $A", ""]),
        ("fly apps destroy", ["flyctl app rm a", "fly logs -a $A ¦ fly apps list $A", ""]),
        ("helm uninstall", ["helm -n a del b", "helm status $R", ""]),
        ("tofu destroy", ["tofu apply -destroy", "tofu plan -destroy $A", ""]),
    ]);
}
