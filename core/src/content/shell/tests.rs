//! These lines are data. Nothing here runs one.

use std::fs;

use super::Line;
use crate::content::disk::Disk;
use crate::content::{Finding, Symlinks, Targets};
use crate::principal::Principal;
use crate::truth::Truth;

/// The lines for which a test is true, false and unknown.
pub(super) fn expect(test: impl Fn(&Line) -> Finding, yes: &[&str], no: &[&str], unknown: &[&str]) {
    let cases = [(yes, Truth::True), (no, Truth::False), (unknown, Truth::Unknown)];
    let cases = cases.into_iter().flat_map(|(lines, truth)| lines.iter().map(move |line| (line, truth)));
    let found = cases.map(|(line, truth)| (line, truth, test(&Line::parse(line))));
    let wrong = found.filter(|(_, truth, found)| found.truth != *truth);
    let wrong: Vec<_> = wrong.map(|(line, truth, found)| format!("{line:?} should be {truth:?}: {found:?}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

pub(super) fn no_links() -> Symlinks {
    Symlinks::recorded(Targets::new())
}

pub(super) fn agent(cwd: &str) -> Principal {
    Principal::new("a").with_attribute("cwd", cwd).with_attribute("home", "/home/a")
}

#[test]
fn a_command_is_found_wherever_bash_would_run_it() {
    let around = [
        "@",
        "a; @",
        "a && @",
        "a || @",
        "a | @",
        "a |& @",
        "a & @",
        "a\n@",
        "(@)",
        "( (@) )",
        "((@) )",
        "{ @; }",
        "! @",
        "!(@)",
        "echo $(@)",
        "echo \"a $(@)\"",
        "echo `a` `@`",
        "echo \"`@`\"",
        "cat <(@)",
        "a > >(@)",
        "x=$(@)",
        "x=(a $(@))",
        "x=1 @",
        ">f @",
        "2>&1 @",
        "echo ${x:-$(@)}",
        "echo \"${x:-\"$(@)\"}\"",
        "echo $((1 + $(@)))",
        "((x = $(@)))",
        "[[ -n $(@) ]]",
        "[[ a =~ ^(b|$(@))$ ]]",
        "if @; then a; fi",
        "if a; then b; elif c; then d; else @; fi",
        "while a; do @; done",
        "for x in $(@); do a; done",
        "for ((i=0; i<2; i++)); do @; done",
        "f() { @; }",
        "function f { @; }",
        "case a in a) b;; *) @;; esac",
        "echo $(case a in a) @;; esac)",
        "time @",
        "time { @; }",
        "cat <<E\n  $(@)\nE",
        "cat <<E\n`@`\nE",
        "cat <<E; @\na\nE",
        "cat <<E 2>&1 | @\na\nE",
        "cat <<-E\n\ta\n\tE\n@",
        "cat <<A <<'B'\na\nA\nb\nB\n@",
        "cat <<E\na\nE\\\n\n@",
        "cat <<<$(@)",
        "a | b | c\n@\nd >e",
        "a \\ #; @",
        "a#b; @",
        "a # it's\n@",
        "sudo -u root -E @",
        "sudo --user root @",
        "env -i A=1 @",
        "timeout -s KILL 5 @",
        "nohup nice -n 5 @",
        "/usr/bin/time -v @",
        "command @",
        "exec @",
        "a | xargs -n 1 @",
        "find . -exec @ \\;",
        "sh -c '@'",
        "bash -lc \"@\"",
        "bash -o pipefail -ec 'sudo @'",
        "eval '@'",
        "bash <<E\n@\nE",
        "echo @ | sh",
        "trap '@' EXIT",
        "uv run @",
        "env -S '@'",
    ];
    let lines = around.map(|line| line.replace('@', "git push -f"));
    expect(|line| line.runs(&["git push"], &["-f"]), &lines.each_ref().map(String::as_str), &[], &[]);
}

#[test]
fn runs_reads_words_as_bash_does() {
    expect(
        |line| line.runs(&["git push"], &["--force", "-f"]),
        &[
            "git -C x push origin main --force",
            "git push -uf",
            "/usr/bin/git push -f",
            "g'i't \"push\" \\-f",
            "gi\\\nt push -f",
            "a\n\\git push -f",
            "{git,push,-f}",
            "{,git} push -{u,f}",
            "git push $'-f'",
            "git push >a -f",
            "\"$BIN/git\" push -f",
        ],
        &[
            "",
            "git push",
            "echo git push -f",
            "git push --force-with-lease",
            "git push; rm -f a",
            "# git push -f",
            "git commit -m \"$(cat <<'EOF'\nIt's `git push -f` (twice\nEOF\n)\"",
            "git commit -m \"$MESSAGE\"",
            "for f in *.rs; do wc -l $f; git add \"$f\"; done",
            "cd \"$DIR\" && make $FLAGS",
            "git add src/*.rs",
            "[[ -f a && $b == c* ]] || exit 1",
            "git push origin \"v$VERSION\"",
            "git push -- \"$REF\"",
            "command -v git",
            "cat <<'E'\n$(git push -f)\nE",
            "cat <<E\nE x\n E\ngit push -f\nE",
            "bash build.sh",
            "source .venv/bin/activate",
            "find . -name '*.rs' -exec git add {} +",
            "grep a$|wc",
            "git log HEAD@{1}..HEAD~2",
        ],
        &[
            "git push \"$X\"",
            "git $ARGS",
            "git \"$@\"",
            "git push -$X",
            "git push --forc",
            "git push *",
            "$GIT push",
            "`a` b",
            "gi? push -f",
            "eval a",
            "a | sh",
            "bash <(a)",
            "sh -c \"$X\"",
            "sh -c \"cd $X\"",
            "sudo $X",
            "a | xargs git",
            "git push $'\\x2df'",
            "echo 'a",
            "if a; then",
            "a )",
            "a[1 + 1]=b git push -f",
            "echo \"${x:-'$(git push -f)'}\"",
            "coproc git push -f",
            "sudo -s",
            ". /dev/stdin",
        ],
    );
    expect(
        |line| line.runs(&["rm"], &["-rf"]),
        &["rm -fr a", "rm -r a -f", "rm -vrf a"],
        &["rm -r a", "rm *.o", "rm \"./$f\"", "rm -f -- \"$f\"", "rmdir -rf a"],
        &["rm \"$f\" a"],
    );
}

/// The lines that give a flag and those that do not, under each of its spellings in a rule.
fn expect_flag(program: &str, spellings: &[&str], yes: &[&str], no: &[&str], unknown: &[&str]) {
    for spelling in spellings {
        expect(|line| line.runs(&[program], &[spelling]), yes, no, unknown);
    }
}

#[test]
fn a_flag_is_known_by_any_of_its_spellings() {
    expect_flag(
        "git push",
        &["--force", "-f"],
        &["git push -f", "git -c a=b push -uf", "git push --force", "git push o +main", "git push o \"+$B\""],
        &["git push -ofast", "git push -o -f", "git push --follow-tags", "git push --force-w", "git fetch o +a:a"],
        &["git push --forc", "git \"$VERB\" -f", "git push --for$X"],
    );
    expect_flag("git push origin", &["--force"], &["git push origin +main"], &["git push fork +main"], &[]);
    expect_flag("git push", &["--delete", "-d"], &["git push o :a", "git push --del o a"], &["git push o a:b"], &[]);
    expect_flag("git push", &["--force-with-lease"], &["git push --force-w"], &["git push --force"], &[]);
    expect_flag("git", &["--force"], &["git clean -xdf", "git branch -D a"], &["git grep -f a", "git log"], &[]);
    expect_flag("git reset", &["--hard"], &["git reset --har"], &["git reset --soft"], &[]);
    expect_flag(
        "git branch",
        &["-D", "-df"],
        &["git branch -D a", "git branch -d -f a", "git branch --force --delete a"],
        &["git branch -d a", "git branch -f a"],
        &["git branch -d \"$A\""],
    );
    expect_flag(
        "git commit",
        &["--no-verify", "-n"],
        &["git commit -nm a", "git commit -m a --no-verif"],
        &["git commit -mnew", "git commit -am \"$TEXT\"", "git commit -m\"$TEXT\"", "git commit -m -n"],
        &["git commit -m $TEXT"],
    );
    expect_flag(
        "rm",
        &["-rf", "-fR"],
        &["rm -Rf a", "rm --recursive --force a", "rm a --rec -f", "sudo /bin/rm -R --f a"],
        &["rm -R a", "rm --force a", "rm --rec\"$X\" a"],
        &["rm -f --rec\"$X\" a"],
    );
    expect_flag("cp", &["-r", "--recursive"], &["cp -a a b", "cp -R a b"], &["cp -tdir a"], &[]);
    expect_flag("cp", &["-a"], &["cp --archive a b"], &["cp -r a b"], &[]);
    expect_flag("chmod", &["-R"], &["chmod --recursive 0 a"], &["chmod -r a"], &[]);
    expect_flag("sed", &["--in-place", "-i"], &["sed -ni.bak p a", "sed --in-place=.b p a"], &["sed -eip a"], &[]);
    expect_flag("tar", &["-x", "--extract"], &["tar xzf a", "tar --get -f a"], &["tar czf x x"], &[]);
    expect_flag("rsync", &["--delete"], &["rsync --del a b", "rsync --delete-after a b"], &["rsync -a a b"], &[]);
    expect_flag(
        "kill",
        &["-9", "-KILL"],
        &["kill -s KILL 7", "kill -SIGKILL 7", "kill -9 7"],
        &["kill -15 9"],
        &["kill -s \"$S\" 7"],
    );
    expect_flag("pip install", &["-U"], &["python -m pip install --upgrade a", "pip3 install -U a"], &[], &[]);
    expect_flag("sudo", &["--shell"], &["sudo -u a -s ls"], &["sudo ln -s a b"], &[]);
    expect_flag("terraform", &["-auto-approve"], &["terraform apply --auto-approve"], &["terraform apply"], &[]);
    expect_flag("kubectl delete", &["-A"], &["kubectl --context a delete po --all-namespaces"], &[], &[]);
    expect_flag("kubectl delete", &["--all-namespaces"], &["kubectl delete -A po"], &["kubectl delete po --all"], &[]);
    expect_flag("find", &["-delete"], &["find . -delete"], &["find . -depth -type l -newer a"], &[]);
    expect_flag("tool", &["-rf"], &["tool -f -r"], &["tool -r -I/foo", "tool --recursive --force"], &[]);
    expect_flag(
        "curl",
        &["--request=DELETE", "-XDELETE"],
        &["curl -sX DELETE a", "curl --request DELETE a"],
        &["curl -X GET a"],
        &["curl -X \"$M\" a"],
    );
    expect_flag(
        "docker compose down",
        &["--volumes"],
        &["docker compose -f a.yml down -v", "docker compose --ansi never down -v"],
        &["docker compose down", "docker compose -v down"],
        &[],
    );
}

#[test]
fn a_command_is_known_by_others_that_do_the_same() {
    let runs = |program: &str, yes: &[&str], no: &[&str]| expect(|line| line.runs(&[program], &[]), yes, no, &[]);
    runs("terraform destroy", &["terraform -chdir=a apply -destroy"], &["terraform apply", "terraform plan -destroy"]);
    expect_flag("terraform apply", &["-destroy"], &["terraform destroy"], &["terraform apply"], &[]);
    for rule in ["kubectl delete namespace", "kubectl delete ns x"] {
        runs(
            rule,
            &[
                "kubectl delete ns x",
                "kubectl delete namespaces x",
                "kubectl delete po/a namespace/x",
                "kubectl delete po,NS x",
            ],
            &["kubectl delete pod namespaces", "kubectl delete -n namespaces pod x", "kubectl get ns x"],
        );
    }
    runs("apt install", &["sudo apt-get -y install a"], &["apt-get update"]);
    runs("apt-get install", &["apt install a"], &["apt list"]);
    runs("docker compose down", &["docker-compose down"], &["docker-compose up"]);
    expect_flag("git push", &["--force"], &["git push --mirror"], &["git push --prune"], &[]);
    expect_flag("git push", &["--delete"], &["git push --prune", "git push --mirror"], &["git push -f"], &[]);
    expect_flag("git push", &["--mirror"], &["git push --mirror"], &["git push -fd"], &[]);
    expect_flag("docker run", &["-v"], &["docker run --mount type=bind,src=/,dst=/h a"], &["docker run a"], &[]);
    expect_flag(
        "curl",
        &["--request=POST"],
        &["curl -sd a b", "curl --json a b", "curl -F a=b c"],
        &["curl -G -d a b", "curl -X PUT -d a b", "curl a"],
        &[],
    );
    expect_flag("rm", &["-rf"], &["rm -rf -- a"], &["rm -- -rf"], &[]);
}

#[test]
fn a_subcommand_is_known_by_its_aliases() {
    expect_flag("npm install", &["-g"], &["npm i --global a", "npm --location=global add a"], &["npm i -D a"], &[]);
    expect(|line| line.runs(&["npm i"], &[]), &["npm install", "npm -w a add b"], &["npm ci", "npm run add"], &[]);
    expect_flag("docker rm", &["--force"], &["docker container remove -f a"], &["docker container ls -f a"], &[]);
}

#[test]
fn runs_only_admits_nothing_else() {
    expect(
        |line| line.runs_only(&["git status", "ls", "wc", "env", "python -m pytest"]),
        &[
            "ls",
            "git status -s | wc -l",
            "ls $(ls) \"$X\" 2>&1 >/dev/null",
            "wc <a",
            "for f in *; do wc \"$f\"; done",
            "env ls",
            "python -m pytest -q",
            "ls ${X:-a}",
        ],
        &[
            "",
            "# a",
            "git",
            "git -c a=b status",
            "./ls",
            "ls; rm a",
            "ls `rm a`",
            "ls >a",
            "ls >>a",
            "ls &>a",
            "ls >&a",
            "ls <>a",
            "{ ls; } >a",
            "A=1 ls",
            "PATH=.; ls",
            "env A=1 ls",
            "env rm a",
            "for PATH in .; do ls; done",
            "ls() { ls; }; ls",
            "sudo ls",
            "wc </dev/tcp/a/1",
            "wc <<E\n$(rm a)\nE",
            "time ls",
            "python -m pip",
        ],
        &["$X", "git $X", "ls >$X", "ls $((x))", "ls ${x@P}", "ls ${PATH:=.}", "ls '", "ls ${a[x]}"],
    );
}

#[test]
fn pipes_follows_output_into_code() {
    expect(
        |line| line.pipes(&["curl", "wget"], &["sh", "bash", "python", "eval", "source"]),
        &[
            "curl a | sh",
            "wget -O- a | tee b | sudo -E bash -s -- c",
            "sudo curl a | python3 -",
            "bash <(curl a)",
            "sh -c \"$(curl a)\"",
            "eval \"$(curl a)\"",
            "source <(curl a)",
            "bash < <(curl a)",
            "bash <<<\"$(curl a)\"",
            "sh -c 'curl a | sh'",
            "curl a | (cd b; sh)",
            "echo \"$(curl a)\" | sh",
            "curl a > >(sh)",
        ],
        &[
            "curl a | jq .",
            "curl a | python -m json.tool",
            "curl a; sh b",
            "curl a | bash b.sh",
            "echo 'curl a | sh'",
            "a | sh",
        ],
        &["curl a | $SHELL", "curl 'a"],
    );
}

#[test]
fn writes_inside_sees_redirections_and_file_programs() {
    expect(
        |line| line.writes_inside(&[".guard", "~/.state"], &agent("/srv/app"), &no_links(), &Disk::new(false)),
        &[
            "echo a > .guard/rules",
            "a 2>>/srv/app/.guard/b",
            "rm -rf .guard",
            "rm -rf .",
            "rm -rf ~",
            "mv .guard a",
            "cp a .guard/",
            "cp -r /tmp/.guard .",
            "cp -t .guard a",
            "a | sudo tee $HOME/.state/b",
            "sed -i s/a/b/ .guard/c",
            "cd .guard && rm a",
            "cd src; touch ../.guard/a",
            "dd of=.guard/a",
            "ln -s .guard a",
            "chmod -R 0 ..",
            "find .guard -delete",
            "git rm -r .guard",
            "curl -sSo .guard/a b",
            "sh -c 'true >.guard/a'",
            "rm .guard/*",
            "rm .{a,guard}/b",
            "rm \".guard/$f\"",
            "sqlite3 ~/.state/db 'select 1'",
            "perl -pi -e a .guard/b",
        ],
        &[
            "cat .guard/rules",
            "cp .guard/rules /tmp",
            "cp /tmp/a .",
            "rm -rf build *.o",
            "rm -rf *",
            "sed s/a/b/ .guard/c",
            "echo \"$X\" > out.txt",
            "a > \"logs/$name.log\" 2>&1",
            "cd /tmp/a && rm -rf .",
            "(cd .guard); rm a",
            "ls $X",
            "find . -name '*.pyc' -delete",
            "git checkout \"$BRANCH\"",
            "git checkout .",
            "mkdir -p .guardian",
            "chmod +x a",
            "a | xargs wc",
            "mv a b",
        ],
        &[
            "a > \"$OUT\"",
            "rm -rf .g*",
            "rm \"./$f\"",
            "cd \"$D\" && rm a",
            "find . -name a -delete",
            "a | xargs rm",
            "$X",
        ],
    );
    assert_eq!(
        Line::parse("rm a").writes_inside(&["/etc"], &Principal::new("a"), &no_links(), &Disk::new(false)).truth,
        Truth::Unknown
    );
}

#[test]
fn sql_is_found_in_clients() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("wipe.sql"), "TRUNCATE t;").unwrap();
    fs::write(folder.path().join("fix.sql"), "UPDATE t SET a = 1 WHERE id = 2;").unwrap();
    let agent = agent(folder.path().to_str().unwrap());
    expect(
        |line| line.runs_destructive_sql(&agent, &Disk::new(true)),
        &[
            "psql -c 'DELETE FROM users'",
            "psql \"$URL\" -Atc \"drop table t\"",
            "psql --command='DROP TABLE t'",
            "mysql -u a -p -e 'TRUNCATE t' db",
            "sqlite3 -header a.db \"DELETE FROM t\"",
            "psql <<'E'\n\\dt\nDROP TABLE t;\nE",
            "cat <<E | psql\nDROP TABLE t;\nE",
            "echo 'DROP TABLE t' | mysql",
            "psql <<<'DROP TABLE t'",
            "psql -f wipe.sql",
            "mysql db < wipe.sql",
            "docker exec -i mysql mysql -e 'DROP TABLE t'",
            "sudo -u postgres psql -c 'DROP DATABASE a'",
            "ssh db \"sudo -u postgres psql -c 'DELETE FROM t'\"",
            "docker exec mysql sh -c 'mysql -u\"$U\" -e \"DROP TABLE t\"'",
            "ssh db 'psql app' < wipe.sql",
        ],
        &[
            "psql -c 'DELETE FROM t WHERE id = 1'",
            "psql -c '\\dt'",
            "sqlite3 a.db .tables",
            "sqlite3 a.db 'PRAGMA table_info(t)'",
            "echo 'DROP TABLE t'",
            "psql -f fix.sql",
            "psql --version",
            "psql -c 'SELECT updated_at FROM t'",
            "grep psql a",
            "ssh db \"psql -c 'SELECT 1'\"",
            "ssh mysql-1 'systemctl status mysql'",
            "docker exec db mysql -e 'SELECT count(*) FROM mysql.user'",
        ],
        &[
            "psql -c \"$SQL\"",
            "psql -f absent.sql",
            "a | psql",
            "ssh db 'psql -f fix.sql'",
            "psql -c '\\i wipe.sql'",
            "sqlite3 a.db '.read wipe.sql'",
        ],
    );
}

#[test]
fn scripts_are_read_where_the_line_would_find_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("sub")).unwrap();
    for (name, text) in [("bad.py", "BAD"), ("ok.py", "fine"), ("sub/ok.py", "BAD"), ("tool", "\x7fELF\0BAD")] {
        fs::write(path(name), text).unwrap();
    }
    fs::write(path("bad.js"), "BAD").unwrap();
    fs::File::create(path("huge.py")).unwrap().set_len(1 << 33).unwrap();
    #[cfg(unix)]
    assert!(std::process::Command::new("mkfifo").arg(path("fifo")).status().unwrap().success());
    let agent = agent(folder.path().to_str().unwrap());
    let judge = |code: &[u8]| Truth::from(code.windows(3).any(|part| part == b"BAD")).into();
    expect(
        |line| line.runs_script(&agent, &Disk::new(true), &judge),
        &[
            "python bad.py",
            "python3.12 -u -W ignore bad.py a",
            "./bad.py",
            "cd sub && python ok.py",
            "python -c BAD",
            "python -m bad",
            "python <bad.py",
            "cat bad.py | python -",
            "python - <<E\nBAD\nE",
            "node -pe BAD",
            "bash bad.py",
            ". ./bad.py",
            "uv run bad.py",
            "env -C sub python ok.py",
            "cat >new.py <<E\nBAD\nE\npython new.py",
            "ruby tool",
            "node -r ./bad.py ok.py",
            "node bad",
            "make && ./bad.py",
        ],
        &[
            "ls bad.py",
            "python ok.py bad.py",
            "python -m pytest -c bad.py",
            "python --version",
            "./tool",
            "echo BAD",
            "chmod +x ok.py && ./ok.py",
            "cat >new.py <<E\nfine\nE\npython new.py",
            "python ok.py >out.txt",
            "bun install",
            "cmake -B build && cmake --build build -j$(nproc) && ./build/app | tail",
            "gcc -o a.out main.c && timeout 5 ./a.out",
            "cargo build && target/debug/app",
            "python3 -m venv v && source v/bin/activate && v/bin/pip install -e . && pytest",
        ],
        &[
            "python absent.py",
            "./absent",
            "source v/bin/activate",
            "make && python absent.py",
            "tar xf a.tgz && make && ./a/run",
            "make && sh -c 'git clone u a && a/run'",
            "make && cp bad.py new && ./new",
            "curl -fO https://example.com/ok.py?v=2 && python ok.py",
            "wget -N https://example.com/ok.py && python ok.py",
            "python \"$F\"",
            "python fifo",
            "python huge.py",
            "python /dev/zero",
            "python sub",
            "a | python",
            "cp bad.py ok.py; python ok.py",
            "cd \"$D\" && python ok.py",
            "python -c \"$CODE\"",
        ],
    );
}

#[test]
fn bad_input_neither_overflows_the_stack_nor_blows_up() {
    let pieces = [
        "(",
        "((",
        "$(",
        "$((",
        "${",
        "\"$(",
        "{ ",
        "{a,b}",
        "{",
        "[",
        "<(",
        "`",
        "if ",
        "case a in a) ",
        "f() ",
        "sudo ",
        "eval ",
        "cd a; ",
        "cd a && ",
        "a|",
        "<<E\n$(",
        "! ",
        "@(",
        "x=(",
        "sh -c ",
        "find -exec ",
        "cp a ",
        "[[ ( ",
        "{1..2}",
        "./a; ",
    ];
    let read = move || {
        for piece in pieces {
            let line = Line::parse(&piece.repeat(100_000 / piece.len()));
            assert_ne!(line.runs(&["git push"], &["-f"]).truth, Truth::True);
            assert_ne!(
                line.writes_inside(&["/etc"], &agent("/srv"), &no_links(), &Disk::new(false)).truth,
                Truth::True
            );
            assert_ne!(line.pipes(&["curl"], &["sh"]).truth, Truth::True);
        }
        assert!(Line::parse(&"a".repeat(2 << 20)).doubt.unwrap().contains("1 MB"));
    };
    std::thread::Builder::new().stack_size(256 * 1024).spawn(read).unwrap().join().unwrap();
}

#[test]
fn no_mix_of_marks_panics() {
    let marks: Vec<_> =
        "( ) { } [ ] $ ` ' \" \\ < > << | & ; , .. ~ # = * é a E / - sh -c cat cd cp find xargs psql python \n"
            .split(' ')
            .chain([" ", " ", " "])
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let text: String = (0..random.usize(1..10)).map(|_| *random.choice(&marks).unwrap()).collect();
        let (line, agent, disk) = (Line::parse(&text), agent("/srv"), Disk::new(false));
        assert_ne!(line.runs(&["git push"], &["-f"]).truth, Truth::True, "{text:?}");
        let _ = (
            line.writes_inside(&["a"], &agent, &no_links(), &Disk::new(false)),
            line.runs_only(&["a"]),
            line.pipes(&["a"], &["sh"]),
        );
        let _ = (line.runs_script(&agent, &disk, &|_| Finding::NO), line.runs_destructive_sql(&agent, &disk));
    }
}

#[test]
fn a_search_by_name_reaches_only_the_names_that_a_folder_has() {
    let project = tempfile::tempdir().unwrap();
    fs::create_dir_all(project.path().join(".guard/deep")).unwrap();
    fs::write(project.path().join(".guard/deep/a.JSON"), "").unwrap();
    let here = agent(project.path().to_str().unwrap());
    expect(
        |line| line.writes_inside(&[".guard", ".absent"], &here, &no_links(), &Disk::new(true)),
        &[],
        &[
            "find . -name '*.log' -delete",
            "find . -name '*.log' | xargs rm",
            "find . -name '*.ts' -not -path './lib/*' -exec sed -i s/a/b/ {} +",
        ],
        &[
            "find . -name '*.json' -delete",
            "find . -name deep -exec rm -r {} +",
            "find . -name '.g*' -exec rm -r {} +",
            "find . -not -name '*.log' -delete",
            "find . ! \\( -name '*.log' \\) -delete",
            "find . -name '*.log' -o -delete",
            "find . -type d -exec touch {}/a.log \\;",
        ],
    );
    let remote = here.clone().with_attribute("filesystem", "remote");
    for (agent, is_there) in [(&here, false), (&remote, true), (&agent("/no/such/folder"), true)] {
        let test = |line: &Line| line.writes_inside(&[".guard"], agent, &no_links(), &Disk::new(is_there));
        expect(test, &[], &[], &["find . -name '*.log' -delete"]);
    }
}

#[test]
fn a_script_is_found_after_options_and_watch() {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join("bad.ts"), "bad").unwrap();
    fs::write(project.path().join("good.ts"), "").unwrap();
    let here = agent(project.path().to_str().unwrap());
    expect(
        |line| line.runs_script(&here, &Disk::new(true), &|code| Truth::from(code == b"bad").into()),
        &["npx tsx watch --ignore good.ts bad.ts", "ts-node -P good.ts bad.ts", "node --watch-path good.ts bad.ts"],
        &["npx tsx watch good.ts"],
        &[],
    );
}

#[test]
fn a_dry_run_gives_nothing_unless_the_pattern_names_it() {
    let (dry, real) = ("kubectl apply --prune --dry-run=client", "kubectl apply --prune --dry-run=none");
    expect(|line| line.gives(&["--prune"], &["kubectl"]), &[real], &[dry], &[]);
    expect(|line| line.gives(&["--dry-run"], &["npm"]), &["npm publish --dry-run"], &["npm publish"], &[]);
    let (up, down) = ("docker compose --dry-run up -d", "docker compose --dry-run down");
    expect(|line| line.gives(&["up", "down"], &["docker"]), &[up], &[down], &[]);
}
