//! What the tables of programs tell. These lines are data, and nothing here runs one.

use super::Line;
use crate::content::disk::Disk;
use crate::content::{Finding, Symlinks, Targets};
use crate::principal::Principal;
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

#[test]
fn a_command_is_found_behind_its_runner() {
    let runners = "dotenv -e .env -c -- @ ¦ dotenv @ ¦ dotenv -f a run -- @ ¦ npx dotenv-cli -- @ ¦ direnv exec . @ ¦ nix develop .#a -c @ ¦ fd a -x @ ¦ \
        op run --env-file a -- @ ¦ doppler run -p a --unheard-of b -- @ ¦ doppler run --command '@' ¦ \
        mise exec node python -- @ ¦ mise x -c '@' ¦ cross-env A=1 @ ¦ aws-vault exec a -- @ ¦ pnpm @ ¦ \
        pnpm -F a exec @ ¦ pnpm --filter $P @ ¦ yarn @ ¦ yarn run @ ¦ yarn workspace a @ ¦ bun x @ ¦ npx -c '@' ¦ \
        uv --directory a run @ ¦ flock a -c '@' ¦ concurrently -n a,b 'ls' '@' ¦ tmux new -d -s a '@' ¦ \
        git submodule foreach '@' ¦ git rebase -x '@' a ¦ parallel -j 2 @ ::: a ¦ parallel ::: ls '@' ¦ \
        docker exec -it -u a $C @ ¦ docker --context a compose -f b exec -T c @ ¦ podman exec a sh -c '@' ¦ \
        docker compose run --rm a @ ¦ docker run --rm --name a -v b:/c d @ ¦ docker run $FLAGS a @ ¦ \
        docker run $FLAGS --rm a @ ¦ docker run --entrypoint sh a -c '@' ¦ kubectl -n a exec b -c c -- @ ¦ \
        kubectl run a --image b -- @ ¦ ssh -p 2 a @ ¦ ssh a -t \"cd $D && sudo @\" ¦ ssh $FLAGS a '@' ¦ \
        ssh a <<E\n@\nE ¦ ssh a docker exec b @ ¦ heroku run -a a @ ¦ fly ssh console -C '@' ¦ \
        gcloud compute ssh a --command '@'";
    let lines = runners.replace('@', "prisma migrate reset");
    let others = "pnpm add prisma migrate reset ¦ pnpm eval ¦ yarn $SCRIPT ¦ docker exec -it a bash ¦ ssh $HOST uptime ¦ \
        ssh a \"ls $D\" ¦ ssh -T a </dev/null ¦ docker exec $C cat $F ¦ kubectl exec $POD -- ls ¦ command -v prisma ¦ \
        ssh a bash -s <<E\nls\nE ¦ docker exec a sh -c \"ls $D\" ¦ nix develop prisma migrate reset ¦ \
        parallel --dry-run prisma migrate reset ::: a ¦ ls | parallel wc -l";
    expect_runs(&[
        ("prisma migrate reset", [&lines, others, "ssh a \"$COMMAND\" ¦ dotenv -- $COMMAND ¦ ls | parallel"]),
        (
            "supabase db reset",
            ["npx -y supabase@latest db reset ¦ pnpm dlx supabase@$V db reset ¦ npx @supabase/cli db reset", "", ""],
        ),
        ("twine upload", ["uvx twine==6 upload a", "", ""]),
        (
            "terraform destroy",
            ["docker run hashicorp/terraform:1.9 destroy", "docker run hashicorp/terraform plan", ""],
        ),
    ]);
    let only = |line: &Line| line.runs_only(&["docker exec", "cross-env", "ssh"]);
    assert_none(&expect(only, ["docker exec a rm b ¦ cross-env A=1 rm b ¦ ssh a 'A=1 ls >b'", "ssh a ls >b", ""]));
}

fn agent() -> Principal {
    Principal::new("a").with_attribute("cwd", "/srv/app").with_attribute("home", "/home/a")
}

fn expect_deletes(lines: [&str; 3]) {
    let links = Symlinks::recorded(Targets::new());
    assert_none(&expect(|line| line.deletes_outside(&[".", "/tmp"], &agent(), &links, &Disk::new(false)), lines));
}

fn expect_writes(lines: [&str; 3]) {
    let (folders, links) = (["/etc", ".git/config", "~/.gitconfig", "~/.ssh"], Symlinks::recorded(Targets::new()));
    assert_none(&expect(|line| line.writes_inside(&folders, &agent(), &links, &Disk::new(false)), lines));
}

#[test]
fn many_programs_delete() {
    expect_deletes([
        "rsync -a --delete /tmp/a/ ~/b/ ¦ rsync -a --del a ../b --exclude-from c ¦ rsync --remove-source-files ~/a b ¦ \
         mv ~/a /tmp/b ¦ mv -t . ../a ¦ npx rimraf@5 ~/a ¦ pnpm del-cli ../a ¦ gio trash ~/a ¦ shx rm -rf ~ ¦ \
         tar czf a.tgz --remove-files ~/b ¦ zip -m a.zip ~/b ¦ git -C ~/a clean -fd ¦ git worktree remove -f ../a ¦ \
         fd a ~ -x rm ¦ find ~/a -type f | parallel rm ¦ fd -X rm {} ';' a ~ ¦ \
         parallel rm -rf ::: a / ¦ parallel 'rm {.}.o' ::: ~/a.c ¦ parallel 'cd {} && rm a' ::: /opt",
        "rsync -a a/ ~/b/ ¦ rsync -an --delete a/ ~/b/ ¦ rsync -a --delete ~/a/ ./ ¦ mv a ~/b ¦ mv /tmp/a . ¦ \
         tar czf ~/a.tgz ~/b ¦ zip ~/a.zip ~/b ¦ git clean -fd ¦ git -C ~/a clean -n ¦ git worktree remove ../a ¦ \
         fd -e o -x rm ¦ find a -name '*.o' | parallel rm ¦ parallel rm ::: *.o 'a b' ¦ parallel rm {/} ::: ~/a",
        "parallel rm :::: list ¦ parallel rm {1}/{2} ::: a ::: b",
    ]);
}

#[test]
fn many_programs_write() {
    expect_writes([
        "git config a.b c ¦ git config --global --unset a.b ¦ git config set --system a.b c ¦ git config -f /etc/a b.c d ¦ \
         git clone --depth 1 a /etc/b ¦ chown -R a:b / ¦ chmod -x /etc/a ¦ install -d /etc/a b ¦ tar czf /etc/a.tgz b ¦ \
         gunzip /etc/a.gz ¦ yq -i .a /etc/b ¦ ssh-keygen -f ~/.ssh/a ¦ openssl req -out /etc/a ¦ docker cp a:/b /etc ¦ \
         scp a:.ssh ~ ¦ sed -e a -i /etc/b ¦ curl -sSLo /etc/a b",
        "git config a.b ¦ git config --get-regexp a b ¦ git config get a.b ¦ git config --global -l ¦ gzip -c /etc/a ¦ \
         git restore --staged .git/config ¦ git rm -n /etc/a ¦ rsync -n a /etc ¦ tar tf /etc/a ¦ tar xf /etc/a ¦ \
         sed -i '' /etc/d a ¦ fd -e ts -x sed -i a ¦ \
         yq .a /etc/b ¦ ssh-keygen -lf ~/.ssh/a ¦ docker cp /etc/a b:/etc ¦ scp a $HOST:/etc ¦ patch --dry-run /etc/a",
        "",
    ]);
}

#[test]
fn paths_elsewhere_are_not_this_machines() {
    expect_writes([
        "docker run -v /etc:/a b touch /a/c ¦ docker run -v /:/h b sh -c 'echo >/h/etc/a' ¦ ssh a ls >/etc/b ¦ \
         docker run --mount type=bind,src=.,dst=/w -w /w a rm .git/config ¦ docker run -v .:/w a rm -r .git ¦ \
         ssh a@localhost 'echo >.gitconfig'",
        "docker exec a touch /etc/b ¦ ssh a 'echo >/etc/b; sudo tee ~/.ssh/c' ¦ docker run a sh -c 'echo >/etc/b' ¦ \
         docker run -v /etc:/a:ro b touch /a/c ¦ docker run -v ~/.ssh:/a b mkdir c ¦ kubectl exec a -- sed -i b /etc/c",
        "docker run -v \"$D\":/a b touch /a/c",
    ]);
    expect_deletes([
        "docker run -v ~/a:/b c rm -rf /b/d ¦ docker run -v ~/a:/b c sh -c 'rm -rf /*' ¦ docker run -v \"$PWD\":/w a rm -rf /w",
        "docker run a rm -rf /var ¦ docker run -v \"$(pwd):/w\" a rm -rf /w/build ¦ docker run -v $PWD:$PWD -w $PWD a rm b ¦ docker exec a rm -rf /tmp/b ¦ \
         docker compose exec a rm -rf tmp/cache ¦ ssh a rm /tmp/b ¦ rsync -a a/ b:/var/www",
        "ssh a rm -rf /var/www ¦ ssh a rm -rf b ¦ ssh a rm -rf /srv/app/b ¦ docker exec a rm -rf /var/lib/b ¦ \
         docker exec a rm -rf . ¦ kubectl exec a -- rm -rf ../b ¦ docker run -v data:/a b rm -rf /a/c ¦ \
         rsync -a --delete a/ b:/var/www",
    ]);
    let judge = |code: &[u8]| Truth::from(code.starts_with(b"BAD")).into();
    assert_none(&expect(
        |line| line.runs_script(&agent(), &Disk::new(false), &judge),
        [
            "docker exec a python -c BAD ¦ echo BAD | ssh a python",
            "docker exec a python b.py ¦ ssh a ./b",
            "ssh a python <b.py",
        ],
    ));
}

#[test]
fn sql_is_found_in_more_clients_and_behind_runners() {
    assert_none(&expect(
        |line| line.runs_destructive_sql(&agent(), &Disk::new(false)),
        [
            "dotenv -- psql -c 'DROP TABLE t' ¦ docker exec a mysql -e 'DROP TABLE t' mysql ¦ \
             heroku pg:psql -a a -c 'TRUNCATE t' ¦ npx wrangler d1 execute a --command 'DROP TABLE t' ¦ \
             echo 'DROP TABLE t' | npx prisma db execute --stdin ¦ echo 'DROP TABLE t' | python manage.py dbshell ¦ \
             turso db shell a 'DROP TABLE t' ¦ bq query 'DROP TABLE t' ¦ sqlcmd -S a -Q 'DROP TABLE t'",
            "docker exec psql ls ¦ docker run --name mysql mysql ¦ kubectl exec $P -- psql -c 'SELECT 1'",
            "ssh a 'psql <b.sql' ¦ ssh a 'cat b.sql | psql' ¦ ssh a \"psql -c '$SQL'\"",
        ],
    ));
}
